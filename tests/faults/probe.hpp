#pragma once

#include <map>
#include <odeon/odeon.hpp>
#include <string>
#include <thread>

/// The programs that the tests of faults run, each as every rank of a job.
namespace odeon::test {

using namespace std::chrono_literals;

using situations = std::map<std::string, task<> (*)(runtime&)>;

situations flood_situations();
situations thread_situations();
situations persona_situations();
situations memory_situations();
situations death_situations();
situations stream_situations();
situations growth_situations();
situations large_data_situations();
situations own_thread_situations();

/// Runs `body(index)` on threads of the program's own, while the master goes on serving.
template <class Body>
task<> on_threads(runtime& rt, int count, Body body) {
  promise<> all_done;
  const std::jthread starter{[&] {
    {
      std::vector<std::jthread> threads;
      threads.reserve(static_cast<std::size_t>(count));
      for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
    }
    rt.master().post([&all_done] { all_done.set_value(); });
  }};
  co_await all_done.get_future();
}

/// Throws, which fails the job.
void expect(bool holds, int line = __builtin_LINE(), const char* file = __builtin_FILE());

/// The other rank's part of `actors`, in a job of two.
future<caf::actor> other_actor(runtime& rt, dist<caf::actor>& actors);

}  // namespace odeon::test
