#include "odeon/runtime/detail/containers/routes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/personas/when_all.hpp"

namespace odeon::detail {
namespace {

/// Ends once each link to a rank of this host has had room.
struct await_room_on_host {
  task<> operator()(runtime& rt) const {
    actor_rank& host = actor_rank::of(rt.system());
    const team& near = rt.local_team();
    for (int member = 0; member < near.size(); ++member)
      if (peer_link* const link = host.net().find(near.world_rank(member));
          link != nullptr && !link->credit().has_room())
        co_await wait_for_room(host, *link);
  }
};

}  // namespace

shard_routes::shard_routes(runtime& rt, const team& members)
    : host_{actor_rank::of(rt.system())}, members_{members} {
  const auto host_of = [this](int rank) {
    return host_.net().job().members[static_cast<std::size_t>(rank)].host;
  };
  std::map<std::uint64_t, std::vector<int>> by_host;
  for (int member = 0; member < members.size(); ++member) {
    const int rank = members.world_rank(member);
    by_host[host_of(rank)].push_back(rank);
    routes_.push_back({rank, rank});
  }
  if (members.size() <= most_direct) return;
  // Each rank of this host takes another rank there, so that all share the work of passing on.
  const std::uint64_t here = host_of(rt.rank());
  const std::vector<int>& near = by_host[here];
  const auto place = static_cast<std::size_t>(std::ranges::find(near, rt.rank()) - near.begin());
  for (route& each : routes_) {
    const std::vector<int>& there = by_host[host_of(each.owner)];
    if (&there == &near) continue;
    each.next = there[place % there.size()];
    unpaced_.try_emplace(each.next, 0);
  }
  // Together, the other hosts' ranks fill only a part of what a link admits.
  const qos::credit_limits& limits = host_.net().settings().limits;
  window_ = std::min(limits.soft, limits.hard / 4 / by_host.size());
}

future<> shard_routes::pace(route way, std::size_t bytes, future<> room) {
  constexpr std::size_t overhead = 16;
  std::atomic<std::size_t>& unpaced = unpaced_.at(way.next);
  if (unpaced.fetch_add(bytes + overhead, std::memory_order_relaxed) < window_ ||
      find_executor() == nullptr || !room.is_ready())
    return room;
  unpaced.store(0, std::memory_order_relaxed);
  return when_all(std::vector{std::move(room), rt().rpc(way.next, await_room_on_host{})});
}

void shard_routes::expect_master(const char* call) const {
  if (find_executor() != &host_.master().core())
    throw error{errc::misuse,
                fmt::format("a container's {} is called only on the master persona", call)};
}

}  // namespace odeon::detail
