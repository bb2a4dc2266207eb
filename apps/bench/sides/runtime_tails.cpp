#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

using call_times = std::vector<double>;

/// Adds a time for each call, in µs. Each includes one reading of the clock.
odeon::task<> time_calls(odeon::runtime& rt, call_times& times, std::size_t calls,
                         odeon::duration pause = 0ms) {
  for (std::uint64_t i = 0; i < calls; ++i) {
    if (pause > 0ms) co_await rt.sleep(pause);
    const odeon::time_point began = rt.now();
    const auto reply = co_await rt.rpc(1, [](std::uint64_t n) { return n + 1; }, i);
    times.push_back(std::chrono::duration<double, std::micro>{rt.now() - began}.count());
    verify(reply == i + 1, "the reply is one higher");
  }
}

/// It leaves `times` empty. A rank that made no calls prints nothing.
void print_quantiles(call_times& times, std::span<const std::size_t> per_mille) {
  if (times.empty()) return;
  std::ranges::sort(times);
  for (const std::size_t each : per_mille) print_figure(times[times.size() * each / 1000], "us");
  times.clear();
}

constexpr std::array<std::size_t, 1> middle{500};
constexpr std::array<std::size_t, 3> tails{500, 990, 999};
constexpr std::size_t calls_alone = 500'000;

struct transfer_series {
  bool goes_on = true;
  std::size_t finished = 0;
};

/// From rank 0 to rank 1, one after another, until rank 0 has had enough.
odeon::task<> keep_transferring(odeon::runtime& rt, transfer_series& series) {
  std::vector<std::uint64_t> words(std::size_t{8} << 20);
  while (co_await rt.world().broadcast(series.goes_on, 0)) {
    const odeon::bulk_transfer own =
        rt.rank() == 0 ? rt.send_bulk(1, 0, words) : rt.receive_bulk(0, 0, words);
    co_await own.done();
    ++series.finished;
  }
}

/// The calls go on until 20 transfers have finished beside them, so they cannot look fast by
/// holding the transfers up.
odeon::task<> time_calls_beside_transfers(odeon::runtime& rt, call_times& times) {
  transfer_series series;
  const odeon::future<> transfers = odeon::start(keep_transferring(rt, series));
  if (rt.rank() == 0) {
    while (series.finished < 2) co_await rt.sleep(10ms);
    const std::size_t enough = series.finished + 20;
    while (times.size() < 10'000 || series.finished < enough) co_await time_calls(rt, times, 100);
    series.goes_on = false;
  }
  co_await transfers;
}

}  // namespace

odeon::task<> rpc_tails(odeon::runtime& rt) {
  call_times times;
  if (rt.rank() == 0) {
    co_await time_calls(rt, times, calls_alone);
    print_quantiles(times, tails);
    // Long enough for both ranks to fall asleep.
    co_await time_calls(rt, times, 3000, 1ms);
    print_quantiles(times, tails);
  }
  co_await time_calls_beside_transfers(rt, times);
  print_quantiles(times, tails);
}

odeon::task<> rpc_alone(odeon::runtime& rt) {
  call_times times;
  if (rt.rank() == 0) co_await time_calls(rt, times, calls_alone);
  co_await rt.world().barrier();
  print_quantiles(times, middle);
}

odeon::task<> rpc_beside_bulk(odeon::runtime& rt) {
  call_times times;
  co_await time_calls_beside_transfers(rt, times);
  print_quantiles(times, middle);
}

}  // namespace bench
