#include "services/name_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/in_quotes.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

struct hear_of_name {
  void operator()(runtime& rt, name_table::publication heard) const {
    rank_services& services = rank_services::of(rt);
    services.names().hear(services.host(), std::move(heard));
  }
};

struct report_watermark {
  std::uint64_t operator()(runtime& rt, std::uint64_t seen) const {
    return rank_services::of(rt).names().watermark(seen);
  }
};

}  // namespace

void name_table::check_name(std::string_view name) {
  constexpr std::size_t longest = 255;
  if (name.empty() || name.size() > longest)
    throw error{errc::invalid_argument,
                fmt::format("a published name has 1 to {} bytes, not {}", longest, name.size())};
}

void name_table::set(actor_rank& host, std::string_view name, const published_actor& given) {
  check_name(name);
  const int size = host.net().settings().size;
  std::unique_lock guard{lock_};
  const std::uint64_t count = ++latest_;
  unconfirmed_.emplace(count, size);
  guard.unlock();
  const publication news{name, version{count, host.rank()}, given};
  hear(host, news);
  confirm(count);
  const auto on_answer = [this, &host, count](const result<>& answer) {
    confirm(count);
    if (!answer && !is_departure(answer.error())) host.engine().fail(answer.error());
  };
  for (int other = 0; other < size; ++other)
    if (other != host.rank())
      rpc_start<hear_of_name>{host, {other, place::scheduler}, {"publish", true}}(
          calling<void>(on_answer), false, news);
}

void name_table::confirm(std::uint64_t count) {
  const std::lock_guard guard{lock_};
  if (--unconfirmed_.at(count) == 0) unconfirmed_.erase(count);
}

bool name_table::is_settled() const {
  const std::lock_guard guard{lock_};
  return unconfirmed_.empty();
}

std::uint64_t name_table::watermark(std::uint64_t seen) {
  const std::lock_guard guard{lock_};
  latest_ = std::max(latest_, seen);
  return unconfirmed_.empty() ? latest_ + 1 : unconfirmed_.begin()->first;
}

void name_table::hear(actor_rank& host, publication heard) {
  auto& [name, stamp, given] = heard;
  std::unique_lock guard{lock_};
  if (closed_) return;
  latest_ = std::max(latest_, stamp.first);
  entry& known = entries_[name];
  if (stamp < known.stamp) return;
  known.stamp = stamp;
  known.given.swap(given);
  if (known.given.first) return;
  // A round costs a call to each rank and a pass over the table, so it waits until that is worth
  // it.
  const auto ranks = static_cast<std::size_t>(host.net().settings().size);
  if (++new_tombstones_ < std::max({std::size_t{64}, ranks, entries_.size() / 2}) ||
      std::exchange(is_dropping_, true))
    return;
  new_tombstones_ = 0;
  const std::uint64_t seen = latest_;
  guard.unlock();
  host.scheduler_persona().post([this, &host, seen] {
    drive(drop_tombstones(host, seen), [&host](const result<>& outcome) {
      if (!outcome && !is_departure(outcome.error())) host.engine().fail(outcome.error());
    }).launch(this_executor());
  });
}

task<> name_table::drop_tombstones(actor_rank& host, std::uint64_t seen) {
  std::vector<future<std::uint64_t>> asked;
  const int size = host.net().settings().size;
  asked.reserve(static_cast<std::size_t>(size));
  for (int each = 0; each < size; ++each)
    asked.push_back(begin_operation(
        rpc_start<report_watermark>{host, {each, place::scheduler}, {"unpublish", true}}, seen));
  std::uint64_t lowest = seen + 1;
  for (const future<std::uint64_t>& each : asked) {
    const result<std::uint64_t> mark = co_await each.result();
    // Nothing more comes from a lost rank.
    if (mark || mark.error().code() != errc::peer_lost) lowest = std::min(lowest, mark ? *mark : 0);
  }
  const std::lock_guard guard{lock_};
  is_dropping_ = false;
  std::erase_if(entries_, [lowest](const auto& each) {
    return !each.second.given.first && each.second.stamp.first < lowest;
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
