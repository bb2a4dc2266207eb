
#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>

#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// One flood is 192 MiB: a runtime that queued it all could not stay within 128.
constexpr std::size_t flood_message_bytes = std::size_t{16} << 10;
constexpr std::uint64_t flood_messages = 12'288;
/// For each message: 1 GB/s, a fraction of what the sender can do.
constexpr auto flood_handling = 16us;

/// A figure of /proc/self/status, such as `VmRSS:`.
double status_mib(std::string_view key) {
  std::ifstream status{"/proc/self/status"};
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == key && status >> kib) return kib / 1024;
  }
  throw std::runtime_error{"/proc/self/status lacks " + std::string{key}};
}

odeon::task<> print_highest(odeon::runtime& rt, double own, std::string_view unit) {
  const double highest =
      co_await rt.world().allreduce(own, [](double a, double b) { return std::max(a, b); });
  if (rt.rank() == 0) print_figure(highest, unit);
}

caf::behavior slow_reader(caf::event_based_actor*) {
  auto bytes = std::make_shared<std::uint64_t>(0);
  return {
      [bytes](const std::string& message) {
        const auto done = stopwatch::clock::now() + flood_handling;
        *bytes += message.size();
        while (stopwatch::clock::now() < done) {
        }
      },
      [bytes](caf::get_atom) { return std::exchange(*bytes, 0); },
  };
}

odeon::task<> send_flood(odeon::runtime& rt, std::uint64_t messages) {
  const caf::actor reader = co_await rt.spawn_on<slow_reader>(rt.size() - 1);
  const std::string message(flood_message_bytes, 'x');
  for (std::uint64_t i = 0; i < messages; ++i) co_await rt.post(reader, message);
  const auto bytes = co_await rt.request<std::uint64_t>(reader, caf::get_atom::value);
  verify(bytes == messages * message.size(), "the whole flood arrived");
}

}  // namespace

odeon::task<> nothing(odeon::runtime&) {
  co_return;
}

odeon::task<> idle(odeon::runtime& rt) {
  co_await rt.world().barrier();
  const auto started = stopwatch::clock::now();
  const std::clock_t cpu_before = std::clock();
  for (int timer = 0; timer < 10; ++timer) co_await rt.sleep(100ms);
  const double busy = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> elapsed = stopwatch::clock::now() - started;
  co_await print_highest(rt, 100 * busy / elapsed.count(), "%");
  co_await print_highest(rt, status_mib("VmRSS:"), "MiB");
}

odeon::task<> elements(odeon::runtime& rt) {
  constexpr std::int64_t count = 1'000'000;
  const auto counter = [](odeon::element<std::int64_t>* self) -> caf::behavior {
    return {[self](caf::get_atom) { return ++self->state; }};
  };
  const double before = status_mib("VmRSS:");
  const odeon::actor_array all =
      co_await odeon::actor_array::create<std::int64_t>(rt, count, odeon::by_block, counter);
  co_await rt.quiesce();
  const double grown = co_await rt.world().allreduce(status_mib("VmRSS:") - before, std::plus<>{});
  if (rt.rank() != 0) co_return;
  const auto sum = co_await all.reduce<std::int64_t>(std::plus<>{}, caf::get_atom_v);
  verify(sum == count, "every element answers once");
  print_figure(grown * (1 << 20) / count, "B");
}

odeon::task<> heap(odeon::runtime& rt) {
  // The least, since an early rank may already have spoken to a late one.
  const std::size_t least = co_await rt.world().allreduce(
      heap_in_use(), [](std::size_t a, std::size_t b) { return std::min(a, b); });
  if (rt.rank() == 0) print_figure(static_cast<double>(least), "B");
}

odeon::task<> flood(odeon::runtime& rt) {
  for (std::uint64_t scale = 1; scale <= 10; scale *= 10) {
    if (rt.rank() == 0) co_await send_flood(rt, scale * flood_messages);
    co_await rt.world().barrier();
    co_await print_highest(rt, status_mib("VmHWM:"), "MiB");
  }
}

}  // namespace bench
