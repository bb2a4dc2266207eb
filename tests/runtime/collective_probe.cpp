// Checks the collectives on real ranks, which the simulation cannot: chunks in a transport's own
// memory, and steps that are awaited on a shared ring. A failed check fails the job.

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <string>

#include "collective_model.hpp"

namespace {

using namespace std::chrono_literals;
using odeon::test::model::trial;

void expect(bool is_right, const std::string& what) {
  if (!is_right) throw odeon::error{odeon::errc::malformed, "wrong: " + what};
}

odeon::task<> compare_with_the_model(odeon::runtime& rt) {
  for (unsigned seed = 0; seed < 20 * trial::kinds; ++seed) {
    trial next{rt.world(), seed, seed < trial::kinds ? 200'000U : seed % 2 == 0 ? 6000U : 30U};
    const bool is_right = co_await next.run(static_cast<int>(seed % trial::kinds));
    expect(is_right, "the trial with the seed " + std::to_string(seed));
  }
}

/// Between hosts, these blocks are put into their places.
odeon::task<> move_long_blocks(odeon::runtime& rt) {
  const std::vector<int> mine(700'000, rt.rank());
  std::vector<int> all(mine.size() * static_cast<std::size_t>(rt.size()), -1);
  co_await rt.world().allgather_into(mine, all);
  co_await rt.world().broadcast_into(all, rt.size() - 1);
  for (std::size_t at = 0; at < all.size(); ++at)
    if (all[at] != static_cast<int>(at / mine.size())) expect(false, "a long allgather");
}

/// Between two ranks, a barrier's one message follows the posts on their link.
odeon::task<> check_that_no_step_passes_a_post(odeon::runtime& rt) {
  const odeon::dist<int> posts{rt.world(), 0};
  for (int round = 1; round <= 3000; ++round) {
    if (round % 3 == 0) co_await rt.post(1 - rt.rank(), [](int& count) { ++count; }, posts);
    co_await rt.world().barrier();
    expect(*posts >= round / 3, "the count of posts");
  }
  co_await rt.quiesce();
}

odeon::task<> check_that_a_loop_of_collectives_lets_timers_fire(odeon::runtime& rt) {
  const odeon::future<> timer = rt.sleep(5ms);
  for (bool has_fired = false; !has_fired;)
    has_fired = co_await rt.world().allreduce(timer.is_ready(), odeon::ops::logical_and);
  co_await timer;
}

/// On six ranks, rank 1 needs scratch memory before it sends anything.
odeon::task<int> scan_without_memory(odeon::runtime& rt) {
  std::vector<char> data(std::size_t{48} << 20);
  co_await rt.world().barrier();
  rlimit usual{};
  expect(::getrlimit(RLIMIT_AS, &usual) == 0, "the usual limit");
  if (rt.rank() == 1) {
    std::size_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    const rlimit most{pages * static_cast<std::size_t>(::getpagesize()) + (24 << 20),
                      usual.rlim_max};
    expect(::setrlimit(RLIMIT_AS, &most) == 0, "the limit");
  }
  const odeon::result<> ended =
      co_await rt.world().inclusive_scan_into(data, data, odeon::ops::sum).result();
  expect(::setrlimit(RLIMIT_AS, &usual) == 0, "the usual limit");
  expect(rt.rank() == 0 || (!ended && ended.error().code() == odeon::errc::out_of_memory),
         "the end of a scan");
  co_await rt.world().barrier();
  co_return 0;
}

odeon::task<int> app(odeon::runtime& rt) {
  if (rt.size() == 6) co_return co_await scan_without_memory(rt);
  co_await compare_with_the_model(rt);
  co_await move_long_blocks(rt);
  if (rt.size() == 2) co_await check_that_no_step_passes_a_post(rt);
  co_await check_that_a_loop_of_collectives_lets_timers_fire(rt);
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
