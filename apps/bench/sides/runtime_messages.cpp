#include <cstdint>
#include <utility>

#include "actor_crowds.hpp"
#include "plain_actors.hpp"
#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

odeon::task<stopwatch> drive(odeon::runtime& rt, caf::actor actor) {
  stopwatch watch;
  while (const auto operations = watch.next_batch()) {
    verify(co_await rt.request<bool>(actor, operations), "every message was handled once");
  }
  co_return watch;
}

odeon::task<stopwatch> drive(odeon::runtime& rt, driver behavior) {
  const caf::actor target = co_await rt.spawn_on<responder>(rt.size() - 1);
  co_return co_await drive(rt, rt.system().spawn(behavior, target));
}

}  // namespace

odeon::task<> rpc_latency(odeon::runtime& rt) {
  if (rt.rank() == 0) {
    const int peer = rt.size() - 1;
    stopwatch watch;
    while (const auto calls = watch.next_batch()) {
      for (std::uint64_t i = 0; i < calls; ++i) {
        const auto reply = co_await rt.rpc(peer, [](std::uint64_t n) { return n + 1; }, i);
        verify(reply == i + 1, "the reply is one higher");
      }
    }
    print_latency(watch);
  }
  co_await rt.world().barrier();
}

odeon::task<> post_rate(odeon::runtime& rt) {
  odeon::dist<std::uint64_t> sum{rt.world(), 0};
  if (rt.rank() == 0) {
    const int peer = rt.size() - 1;
    stopwatch watch;
    while (const auto calls = watch.next_batch()) {
      for (std::uint64_t i = 0; i < calls; ++i) {
        co_await rt.post(peer, [](std::uint64_t& s, std::uint64_t n) { s += n; }, sum, i);
      }
      const auto handled =
          co_await rt.rpc(peer, [](std::uint64_t& s) { return std::exchange(s, 0); }, sum);
      verify(handled == sum_below(calls), "every call was handled once");
    }
    print_rate(watch);
  }
  co_await rt.world().barrier();
}

odeon::task<> actor_latency(odeon::runtime& rt) {
  if (rt.rank() == 0) print_latency(co_await drive(rt, pinger));
  co_await rt.world().barrier();
}

odeon::task<> actor_crowd(odeon::runtime& rt) {
  print_rate(co_await drive(rt, rt.system().spawn(crowd_leaders().at(rt.args()[0]))), crowd_size);
}

odeon::task<> actor_rate(odeon::runtime& rt) {
  if (rt.rank() == 0) print_rate(co_await drive(rt, streamer));
  co_await rt.world().barrier();
}

}  // namespace bench
