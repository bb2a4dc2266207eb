#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

/// Rank 0 gets the last rank's allocation.
template <class T>
odeon::future<odeon::global_ptr<T>> remote_allocation(odeon::runtime& rt, std::size_t count) {
  return rt.world().broadcast(rt.allocate<T>(count), rt.size() - 1);
}

void inject(odeon::runtime& rt, const odeon::dist<std::uint64_t>& sum, std::uint64_t calls) {
  // Without one, each post would be a frame of its own.
  odeon::persona own{rt, "injector"};
  const odeon::persona_scope held{own};
  for (std::uint64_t i = 0; i < calls; ++i)
    rt.post(1, [](std::uint64_t& s, std::uint64_t n) { s += n; }, sum, i).wait();
  rt.rpc(1, [] {}).wait();
}

/// It blocks, so it needs a thread of its own.
void measure_injection(odeon::runtime& rt, const odeon::dist<std::uint64_t>& sum,
                       unsigned threads) {
  stopwatch watch;
  while (const auto calls = watch.next_batch()) {
    std::vector<std::jthread> injectors(threads);
    for (std::jthread& each : injectors) each = std::jthread{[&] { inject(rt, sum, calls); }};
    injectors.clear();
    verify(rt.rpc(
                 1, [](std::uint64_t& s) { return std::exchange(s, 0); }, sum)
                   .wait() == threads * sum_below(calls),
           "every call was handled once");
  }
  print_figure(1e-6 * threads / watch.seconds(), "M/s");
}

}  // namespace

odeon::task<> injection(odeon::runtime& rt) {
  const odeon::dist<std::uint64_t> sum{rt.world(), 0};
  if (rt.rank() == 0) {
    odeon::promise<> finished;
    const std::jthread driver{[&] {
      for (const unsigned threads : {1U, 2U}) measure_injection(rt, sum, threads);
      rt.master().post([&finished] { finished.set_value(); });
    }};
    co_await finished.get_future();
  }
  co_await rt.world().barrier();
}

odeon::task<> persona_rate(odeon::runtime& rt) {
  // On a line of its own, away from what the producer reads.
  struct alignas(64) total {
    std::uint64_t value = 0;
  };
  const auto sum = std::make_unique<total>();
  odeon::promise<> finished;
  const std::jthread producer{[&master = rt.master(), &finished, to = sum.get()] {
    bind_to_cpu(1);
    const auto take_sum = [to] { return std::exchange(to->value, 0); };
    stopwatch watch;
    while (const auto callbacks = watch.next_batch()) {
      for (std::uint64_t i = 0; i < callbacks; ++i) master.post([to, i] { to->value += i; });
      verify(master.call(take_sum).wait() == sum_below(callbacks), "every callback ran once");
    }
    print_rate(watch);
    master.post([&finished] { finished.set_value(); });
  }};
  // Only now, since a new thread starts with its maker's CPUs.
  bind_to_cpu(0);
  co_await finished.get_future();
}

odeon::task<> put_latency(odeon::runtime& rt) {
  const auto word = co_await remote_allocation<std::uint64_t>(rt, 1);
  if (rt.rank() == 0) {
    stopwatch watch;
    while (const auto puts = watch.next_batch()) {
      for (std::uint64_t i = 1; i <= puts; ++i) co_await rt.put(i, word);
      verify(co_await rt.get(word) == puts, "the last put is there");
    }
    print_latency(watch);
  }
  co_await rt.world().barrier();
}

odeon::task<> put_bandwidth(odeon::runtime& rt) {
  std::vector<std::uint64_t> data(bulk_bytes / sizeof(std::uint64_t));
  std::iota(data.begin(), data.end(), 0);
  const auto target = co_await remote_allocation<std::uint64_t>(rt, data.size());
  if (rt.rank() == 0) {
    stopwatch watch;
    while (const auto puts = watch.next_batch()) {
      for (std::uint64_t i = 0; i < puts; ++i) {
        data.back() = i;
        co_await rt.put(data, target);
      }
    }
    std::vector<std::uint64_t> back(data.size());
    co_await rt.get(target, back);
    verify(back == data, "the last put is there");
    print_copy_rate(watch);
  }
  co_await rt.world().barrier();
}

odeon::task<> allreduce(odeon::runtime& rt) {
  odeon::team& world = rt.world();
  stopwatch watch;
  for (;;) {
    const std::uint64_t wanted = watch.next_batch();
    const std::uint64_t rounds = co_await world.broadcast(wanted, 0);
    if (rounds == 0) break;
    for (std::uint64_t i = 0; i < rounds; ++i) {
      const auto mine = static_cast<double>(i);
      verify(co_await world.allreduce(mine, std::plus<>{}) == mine * 2, "the sum is right");
    }
  }
  if (rt.rank() == 0) print_latency(watch);
}

}  // namespace bench
