#include "services/name_table.hpp"

#include <fmt/format.h>

#include "life/rank.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {
namespace {

struct hear_of_name {
  void operator()(runtime& rt, name_table::publication heard) const {
    rank& parts = rank::of(rt);
    parts.services().names().hear(parts.host(), std::move(heard));
  }
};

}  // namespace

void name_table::check_name(std::string_view name) {
  constexpr std::size_t longest = 255;
  if (name.empty() || name.size() > longest)
    throw error{errc::invalid_argument,
                fmt::format("a published name has 1 to {} bytes, not {}", longest, name.size())};
}

void name_table::set(node& host, std::string_view name, const published_actor& given) {
  check_name(name);
  std::unique_lock guard{lock_};
  const publication news{name, version{++latest_, host.rank()}, given};
  guard.unlock();
  hear(host, news);
  for (int other = 0; other < host.net().settings().size; ++other) {
    if (other == host.rank()) continue;
    ++unconfirmed_;
    // It fails only for a rank that is lost, or at the end of the job.
    rpc_start<hear_of_name>{host, {other, place::scheduler}, {"publish", true}}(
        calling<void>([this](const result<>&) { --unconfirmed_; }), false, news);
  }
}

void name_table::hear(node& host, publication heard) {
  auto& [name, stamp, given] = heard;
  std::unique_lock guard{lock_};
  if (closed_) return;
  latest_ = std::max(latest_, stamp.first);
  entry& known = entries_[name];
  if (stamp < known.stamp) return;
  known.stamp = stamp;
  known.given.swap(given);
  if (known.given.first) return;
  guard.unlock();
  // Until then it keeps an earlier publication that is still on its way from coming back.
  constexpr duration remembered = std::chrono::minutes{10};
  host.timers().add(host.net().time().now() + remembered, timer_use::upkeep,
                    [this, gone = std::pair{name, stamp}] {
                      const std::lock_guard erasing{lock_};
                      const auto found = entries_.find(gone.first);
                      if (found != entries_.end() && found->second.stamp == gone.second)
                        entries_.erase(found);
                    });
}

published_actor name_table::find(std::string_view name) const {
  check_name(name);
  const std::lock_guard guard{lock_};
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second.given.first)
    throw error{errc::not_found,
                fmt::format("no actor is published as {}", fabric::in_quotes(name))};
  return found->second.given;
}

std::map<std::string, caf::strong_actor_ptr> name_table::list() const {
  std::map<std::string, caf::strong_actor_ptr> all;
  const std::lock_guard guard{lock_};
  for (const auto& [name, each] : entries_)
    if (each.given.first) all.emplace(name, each.given.first);
  return all;
}

void name_table::add_tag(std::uint64_t label) {
  const std::lock_guard guard{lock_};
  tags_.insert(label);
}

bool name_table::has_tag(std::uint64_t label) const {
  const std::lock_guard guard{lock_};
  return tags_.contains(label);
}

void name_table::close() {
  decltype(entries_) released;
  const std::lock_guard guard{lock_};
  closed_ = true;
  released.swap(entries_);
}

}  // namespace odeon::detail
