// Global memory on real transports.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "probe.hpp"

namespace odeon::test {
namespace {

/// Threads put and then end at once. Nothing of theirs is needed for the data or its notice.
task<> puts_from_threads(runtime& rt) {
  constexpr int threads = 3;
  constexpr std::size_t count = 300'000;
  const global_ptr<int> own = rt.allocate<int>(threads * count);
  const auto all = co_await rt.world().allgather(own);
  const global_ptr<int> next = all[static_cast<std::size_t>((rt.rank() + 1) % rt.size())];
  const std::vector<int> data(count, 7);
  dist<int> notices{rt.world(), 0};
  const auto body = [&](int index) {
    const auto check = [](runtime& there, int& seen, global_ptr<int> part) {
      expect(std::ranges::count(there.local(part).first(count), 7) == count);
      ++seen;
    };
    const global_ptr<int> part = next + static_cast<std::size_t>(index) * count;
    static_cast<void>(rt.put(data, part, at_target(check, notices, part)));
  };
  co_await on_threads(rt, threads, body);
  // The scheduler's own callback can drain too.
  const auto put_and_drain = [&] {
    body(0);
    rt.drain();
  };
  co_await rt.quiesce();
  co_await rt.scheduler().call(put_and_drain);
  co_await rt.quiesce();
  expect(*notices == threads + 1);
}

/// Local and remote callers, and a plain `std::atomic_ref`, add to the same words.
task<> shared_counters(runtime& rt) {
  constexpr int adds = 500;
  std::vector<double> buffer(1);
  const registration<double> registered = rt.register_memory(buffer);
  const auto [whole, real] =
      co_await rt.world().broadcast(std::pair{rt.allocate<int>(), registered.pointer()}, 0);
  const auto body = [&, whole = whole, real = real](int) {
    promise<> added;
    for (int count = 0; count < adds; ++count) {
      rt.atomic(whole).fetch_add(1, added);
      rt.atomic(real).fetch_add(0.5, added);
      if (rt.rank() == 0) std::atomic_ref{rt.local(whole)[0]} += 1;
    }
    added.finalize().wait();
  };
  co_await on_threads(rt, 2, body);
  co_await rt.world().barrier();
  expect(co_await rt.get(whole) == 2 * adds * (rt.size() + 1));
  expect(co_await rt.get(real) == adds * rt.size());
  co_await rt.world().barrier();
}

/// Each round's buffer has the address of the last, and other pages. A child is forked meanwhile.
task<> reused_addresses(runtime& rt) {
  constexpr std::size_t count = 100'000;
  constexpr std::size_t size = count * sizeof(int);
  const auto all = co_await rt.world().allgather(rt.allocate<int>(2 * count));
  const global_ptr<int> next = all[static_cast<std::size_t>((rt.rank() + 1) % rt.size())];
  void* address = nullptr;
  for (int round = 1; round <= 6; ++round) {
    address = ::mmap(address, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (round > 1 ? MAP_FIXED : 0), -1, 0);
    const std::span data{static_cast<int*>(address), count};
    std::iota(data.begin(), data.end(), round);
    std::optional<registration<int>> registered;
    if (round % 3 != 0) registered = rt.register_memory(data);
    // Every other element in odd rounds.
    const strided shape{{count, 1, 1 + round % 2}};
    const future<> sent = rt.put(data, next, shape);
    const pid_t child = ::fork();
    if (child == 0) ::_exit(0);
    expect(::waitpid(child, nullptr, 0) == child);
    co_await sent;
    std::vector<int> back(count);
    co_await rt.get(next, back, shape);
    expect(std::ranges::equal(back, data));
  }
  ::munmap(address, size);
  expect(!co_await rt.put(1, next + 2 * count).result());
  co_await rt.world().barrier();
}

}  // namespace

situations memory_situations() {
  return {{"puts_from_threads", puts_from_threads},
          {"shared_counters", shared_counters},
          {"reused_addresses", reused_addresses}};
}

}  // namespace odeon::test
