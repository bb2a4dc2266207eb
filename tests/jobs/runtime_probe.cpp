// A program on the whole runtime, for the tests of starting and ending jobs:
//   runtime_probe MODE [RANK]
//   runtime_probe print COUNT
// In the modes that fail, only RANK does, while the others keep calling it.

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <caf/actor_registry.hpp>
#include <caf/event_based_actor.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <odeon/odeon.hpp>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;

odeon::task<> call_everyone(odeon::runtime& rt) {
  for (int target = 0; target < rt.size(); ++target) co_await rt.rpc(target, [] {});
}

/// Every rank prints that many lines in pieces, with C's stdio or with iostreams.
void print_lines(int rank, int count) {
  const bool uses_iostreams = std::getenv("PROBE_IOSTREAMS") != nullptr;
  for (int line = 0; line < count; ++line) {
    if (uses_iostreams) {
      std::cout << "rank " << rank << " says " << line << '\n';
    } else {
      std::printf("rank %d says %d\n", rank, line);
    }
  }
}

/// The others then open their first links to the rank that has no descriptor left, or it to them.
odeon::task<> run_out_of_descriptors(odeon::runtime& rt, bool chosen, bool calls) {
  // Without a timer, the look for a deadlock would be the first to need a descriptor.
  const odeon::future<> timer = rt.sleep(1min);
  co_await rt.world().barrier();
  while (chosen && ::open("/dev/null", O_RDONLY) >= 0) continue;
  co_await rt.world().barrier();
  if (chosen == calls)
    for (int target = 0; target < rt.size(); ++target) co_await rt.post(target, [] {});
  co_await timer;
}

struct blocks_when_destroyed {
  blocks_when_destroyed() = default;
  blocks_when_destroyed(const blocks_when_destroyed&) = delete;
  blocks_when_destroyed& operator=(const blocks_when_destroyed&) = delete;
  ~blocks_when_destroyed() { std::this_thread::sleep_for(1h); }
};

/// It quits at once, and whoever holds the last handle destroys it.
struct blocking_remains final : caf::event_based_actor {
  using event_based_actor::event_based_actor;
  blocks_when_destroyed member;
};

odeon::task<int> app(odeon::runtime& rt) {
  const std::string mode = rt.args()[0];
  const bool chosen = rt.args().size() > 1 && std::stoi(rt.args()[1]) == rt.rank();
  if (mode.starts_with("exhausted_"))
    co_await run_out_of_descriptors(rt, chosen, mode == "exhausted_caller");
  co_await call_everyone(rt);
  if (mode == "print") print_lines(rt.rank(), std::stoi(rt.args()[1]));
  if (mode.starts_with("last_words")) print_lines(rt.rank(), 1);
  co_await rt.world().barrier();
  if (mode == "print") co_return 0;
  if (mode == "last_words_exit" && chosen) std::exit(3);
  if (mode == "last_words_kill" && chosen) static_cast<void>(std::raise(SIGKILL));
  // A rank that computes learns of nothing, and is ended by a signal.
  while (mode.starts_with("last_words")) ::pause();
  if (mode == "blocks_at_exit") {
    if (chosen)
      rt.system().registry().put(caf::atom("remains"), rt.system().spawn<blocking_remains>());
    co_return 0;
  }

  if (mode == "return") co_return chosen ? 7 : 0;
  if (mode == "where") {
    fmt::print("{}: {} on CPU {}\n", rt.rank(), rt.workers(), ::sched_getcpu());
    co_return 0;
  }
  if (mode == "stuck" && rt.rank() == 0) co_await rt.world().barrier();
  if (mode == "stuck") co_return 0;
  if (mode == "throw" && chosen) throw std::runtime_error{"no more coffee"};
  if (mode == "exit" && chosen) std::_Exit(0);
  fmt::print("{} {}\n", rt.rank(), ::getpid());
  static_cast<void>(std::fflush(stdout));
  while (true) co_await call_everyone(rt);
}

}  // namespace

int main(int argc, char** argv) {
  const char* const streams = std::getenv("PROBE_IOSTREAMS");
  if (streams != nullptr && streams == std::string_view{"unsynchronised"})
    std::ios::sync_with_stdio(false);
  return odeon::run(argc, argv, app);
}
