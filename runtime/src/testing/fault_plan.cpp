#include "testing/fault_plan.hpp"

#include <algorithm>
#include <system_error>

#include "odeon/actors/detail/scheduler/dice.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/detail/protocols/datagram_kind.hpp"

namespace odeon::detail {
namespace {

using outgoing_form = fabric::fault_filter::outgoing::form;

bool covers(const testing::links& where, const testing::passage& next) noexcept {
  return (where.from == testing::any_rank || where.from == next.from) &&
         (where.to == testing::any_rank || where.to == next.to);
}

testing::traffic kind_of(const fabric::fault_filter::outgoing& next) {
  using enum testing::traffic;
  constexpr std::array by_kind{ack, ping, resend, message};
  if (next.what == outgoing_form::repaired)
    return by_kind[static_cast<std::size_t>(qos::detail::kind_of_repair(next.body))];
  if (next.what == outgoing_form::loose)
    return by_kind[static_cast<std::size_t>(qos::detail::kind_of_frame(next.body))];
  return next.what == outgoing_form::farewell ? ping : message;
}

duration share_of(duration most, dice& luck) noexcept {
  return duration{luck.below(static_cast<std::uint64_t>(most.count()) + 1)};
}

}  // namespace

fault_plan::fault_plan(int ranks, std::uint64_t seed, bool datagrams, duration jitter)
    : ranks_{ranks},
      seed_{seed},
      datagrams_{datagrams},
      jitter_{jitter},
      disks_(static_cast<std::size_t>(ranks)) {}

bool fault_plan::has_cuts() {
  const std::lock_guard guard{lock_};
  return !cuts_.empty();
}

std::uint64_t fault_plan::digest() {
  const std::lock_guard guard{lock_};
  return digest_;
}

void fault_plan::introduce(int rank, fabric::bytes address) {
  const std::lock_guard guard{lock_};
  rank_of_[fabric::id_of(address)] = rank;
}

std::shared_ptr<disk_gate> fault_plan::gate_for(int rank) {
  auto gate = std::make_shared<disk_gate>();
  gate->admit = [this, rank](bool is_write, std::uint64_t growth) {
    const std::lock_guard guard{lock_};
    admit(rank, is_write, growth);
  };
  return gate;
}

void fault_plan::admit(int rank, bool is_write, std::uint64_t growth) {
  const auto failure = [](int code) {
    return error{errc::io_failure, std::generic_category().message(code)};
  };
  disk& own = disks_[static_cast<std::size_t>(rank)];
  if (is_write) {
    for (std::uint64_t& left : own.writes_left) --left;
    if (std::erase(own.writes_left, 0) != 0) throw failure(EIO);
  }
  if (!own.room) return;
  if (growth > *own.room) throw failure(ENOSPC);
  *own.room -= growth;
}

bool fault_plan::is_cut(int from, int to) const {
  return std::ranges::any_of(cuts_, [&](const auto& sides) {
    return std::ranges::binary_search(sides[0], from) && std::ranges::binary_search(sides[1], to);
  });
}

fabric::sim_faults fault_plan::chances_for(const testing::passage& next) const {
  const auto last = std::find_if(chances_.rbegin(), chances_.rend(),
                                 [&](const auto& each) { return covers(each.first, next); });
  return last != chances_.rend() ? last->second : fabric::sim_faults{};
}

bool fault_plan::is_counted_out(const testing::passage& next) {
  for (counted_drop& each : drops_)
    if (each.kind == next.kind && covers(each.where, next)) --each.left;
  return std::erase_if(drops_, [](const counted_drop& each) { return each.left == 0; }) != 0;
}

fabric::fault_filter::fate fault_plan::decide(testing::passage next, bool is_datagram) {
  const auto kind = static_cast<std::size_t>(next.kind);
  next.number = ++counts_[{next.from, next.to}][kind];
  dice luck{seed_, static_cast<std::uint64_t>(next.from), static_cast<std::uint64_t>(next.to), kind,
            next.number};
  const fabric::sim_faults chances = chances_for(next);
  fabric::fault_filter::fate fate{chances.delay + share_of(jitter_, luck)};
  if (is_datagram) next.is_blocked = is_counted_out(next) || is_cut(next.from, next.to);
  if (is_datagram && !next.is_blocked) {
    testing::passage struck = next;
    struck.is_dropped = luck.happens(chances.drop);
    struck.is_duplicated = !struck.is_dropped && luck.happens(chances.duplicate);
    struck.is_reordered = !struck.is_dropped && luck.happens(chances.reorder);
    struck.is_corrupted = !struck.is_dropped && luck.happens(chances.corrupt);
    if ((struck.is_dropped || struck.is_duplicated || struck.is_reordered || struck.is_corrupted) &&
        (!is_allowed_ || is_allowed_(struck)))
      next = struck;
  }
  fate.is_lost = next.is_blocked || next.is_dropped;
  fate.is_doubled = next.is_duplicated;
  if (next.is_corrupted) fate.flipped_bit = luck.roll();
  // By up to a few round trips, so that both gaps and timeouts are provoked.
  if (next.is_reordered)
    fate.lateness = share_of(8 * (std::chrono::microseconds{2} + jitter_ + chances.delay), luck);

  digest_ = dice{digest_, luck.roll(), next.size, fate.is_lost ? 1U : 0U,
                 static_cast<std::uint64_t>(next.at.time_since_epoch().count())}
                .roll();
  if (observer_) observer_(next);
  return fate;
}

fabric::fault_filter::fate fault_plan::tap::judge(const outgoing& next) {
  const std::lock_guard guard{plan_.lock_};
  const auto known = plan_.rank_of_.find(next.to);
  if (known == plan_.rank_of_.end()) return {};
  return plan_.decide({.at = time_.now(),
                       .from = rank_,
                       .to = known->second,
                       .kind = is_detector_ ? testing::traffic::ping : kind_of(next),
                       .size = next.body.size()},
                      next.what != outgoing_form::packet);
}

bool fault_plan::tap::is_cut(std::uint64_t to) {
  const std::lock_guard guard{plan_.lock_};
  if (plan_.cuts_.empty()) return false;
  const auto known = plan_.rank_of_.find(to);
  return known != plan_.rank_of_.end() && plan_.is_cut(rank_, known->second);
}

}  // namespace odeon::detail
