// A program on the whole runtime, for the tests of starting and ending jobs:
//   runtime_probe MODE [RANK]
// In the modes that fail, only RANK does, while the others keep calling it.

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <odeon/odeon.hpp>
#include <stdexcept>

namespace {

odeon::task<> call_everyone(odeon::runtime& rt) {
  for (int target = 0; target < rt.size(); ++target) co_await rt.rpc(target, [] {});
}

odeon::task<int> app(odeon::runtime& rt) {
  const std::string mode = rt.args()[0];
  const bool chosen = rt.args().size() > 1 && std::stoi(rt.args()[1]) == rt.rank();
  co_await call_everyone(rt);
  co_await rt.world().barrier();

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
  return odeon::run(argc, argv, app);
}
