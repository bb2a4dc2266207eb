#include "odeon/runtime/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/error.hpp"
#include "testing/fault_plan.hpp"

namespace odeon::testing {
namespace {

/// Far from any overflow of the clock.
constexpr duration longest_delay = std::chrono::hours{24};

void require(bool holds, const std::string& complaint) {
  if (!holds) throw error{errc::invalid_argument, complaint};
}

void check_rank(int rank, int ranks) {
  require(rank >= 0 && rank < ranks,
          fmt::format("there is no rank {} in a job of {}", rank, ranks));
}

void check_links(const links& where, int ranks) {
  for (const int each : {where.from, where.to})
    if (each != any_rank) check_rank(each, ranks);
  require(where.from != where.to || where.from == any_rank, "a rank has no link to itself");
}

}  // namespace

faults::faults(int ranks, std::uint64_t seed, bool datagrams, duration jitter) {
  require(ranks >= 1, fmt::format("a cluster cannot have {} ranks", ranks));
  require(jitter >= duration::zero() && jitter <= longest_delay, "jitter is from 0 to 24h");
  plan_ = std::make_shared<detail::fault_plan>(ranks, seed, datagrams, jitter);
}

void faults::set(const fabric::sim_faults& chances, links where) const {
  check_links(where, plan_->ranks_);
  const auto all = {chances.drop, chances.duplicate, chances.reorder, chances.corrupt};
  require(std::ranges::all_of(all, [](double each) { return each >= 0 && each <= 1; }),
          "a fault's chance is from 0 to 1");
  require(chances.delay >= duration::zero() && chances.delay <= longest_delay,
          "a delay is from 0 to 24h");
  require(plan_->datagrams_ || std::max(all) == 0,
          "only a network of datagrams can drop, duplicate, reorder or corrupt");
  const std::lock_guard guard{plan_->lock_};
  std::erase_if(plan_->chances_, [&](const auto& each) {
    return each.first.from == where.from && each.first.to == where.to;
  });
  plan_->chances_.emplace_back(where, chances);
}

void faults::drop(std::uint64_t nth, traffic kind, links where) const {
  check_links(where, plan_->ranks_);
  require(nth >= 1, "the first datagram has the number 1");
  require(plan_->datagrams_, "only a network of datagrams can drop");
  const std::lock_guard guard{plan_->lock_};
  plan_->drops_.push_back({nth, kind, where});
}

void faults::cut(std::vector<int> from, std::vector<int> to) const {
  for (std::vector<int>* side : {&from, &to}) {
    for (const int each : *side) check_rank(each, plan_->ranks_);
    std::ranges::sort(*side);
  }
  const std::lock_guard guard{plan_->lock_};
  plan_->cuts_.push_back({std::move(from), std::move(to)});
}

void faults::partition(const std::vector<int>& some, const std::vector<int>& others) const {
  cut(some, others);
  cut(others, some);
}

void faults::heal() const {
  const std::lock_guard guard{plan_->lock_};
  plan_->cuts_.clear();
}

void faults::fail_write(std::uint64_t nth, int rank) const {
  check_rank(rank, plan_->ranks_);
  require(nth >= 1, "the first write has the number 1");
  const std::lock_guard guard{plan_->lock_};
  plan_->disks_[static_cast<std::size_t>(rank)].writes_left.push_back(nth);
}

void faults::fill_disk(std::uint64_t room, int rank) const {
  if (rank != any_rank) check_rank(rank, plan_->ranks_);
  const std::lock_guard guard{plan_->lock_};
  for (int each = 0; each < plan_->ranks_; ++each)
    if (rank == any_rank || rank == each) plan_->disks_[static_cast<std::size_t>(each)].room = room;
}

void faults::free_disk() const {
  const std::lock_guard guard{plan_->lock_};
  for (auto& each : plan_->disks_) each.room.reset();
}

void faults::clear() const {
  const std::lock_guard guard{plan_->lock_};
  plan_->chances_.clear();
  plan_->drops_.clear();
  plan_->cuts_.clear();
  for (auto& each : plan_->disks_) each = {};
}

void faults::watch(std::function<void(const passage&)> observer) const {
  const std::lock_guard guard{plan_->lock_};
  plan_->observer_ = std::move(observer);
}

void faults::allow_only(std::function<bool(const passage&)> is_allowed) const {
  const std::lock_guard guard{plan_->lock_};
  plan_->is_allowed_ = std::move(is_allowed);
}

}  // namespace odeon::testing
