#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Each time includes one reading of the clock.
odeon::task<> time_calls(odeon::runtime& rt, std::size_t calls, odeon::duration pause) {
  std::vector<double> times(calls);
  for (std::uint64_t i = 0; i < calls; ++i) {
    if (pause > 0ms) co_await rt.sleep(pause);
    const odeon::time_point began = rt.now();
    const auto reply = co_await rt.rpc(1, [](std::uint64_t n) { return n + 1; }, i);
    times[i] = std::chrono::duration<double, std::micro>{rt.now() - began}.count();
    verify(reply == i + 1, "the reply is one higher");
  }
  std::ranges::sort(times);
  for (const std::size_t per_mille : {500U, 990U, 999U})
    print_figure(times[calls * per_mille / 1000], "us");
}

/// From rank 0 to rank 1, one after another, until rank 0 has had enough.
odeon::task<> keep_transferring(odeon::runtime& rt, const bool& goes_on) {
  std::vector<std::uint64_t> words(std::size_t{8} << 20);
  while (co_await rt.world().broadcast(goes_on, 0)) {
    const odeon::bulk_transfer own =
        rt.rank() == 0 ? rt.send_bulk(1, 0, words) : rt.receive_bulk(0, 0, words);
    co_await own.done();
  }
}

}  // namespace

odeon::task<> rpc_tails(odeon::runtime& rt) {
  const bool is_caller = rt.rank() == 0;
  if (is_caller) {
    co_await time_calls(rt, 500'000, 0ms);
    // Long enough for both ranks to fall asleep.
    co_await time_calls(rt, 3000, 1ms);
  }
  bool goes_on = true;
  const odeon::future<> transfers = odeon::start(keep_transferring(rt, goes_on));
  if (is_caller) {
    co_await rt.sleep(100ms);
    co_await time_calls(rt, 10'000, 0ms);
    goes_on = false;
  }
  co_await transfers;
}

}  // namespace bench
