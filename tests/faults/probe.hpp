#pragma once

#include <map>
#include <odeon/odeon.hpp>
#include <string>

/// The programs that the tests of faults run, each as every rank of a job.
namespace odeon::test {

using namespace std::chrono_literals;

using situations = std::map<std::string, task<> (*)(runtime&)>;

situations flood_situations();
situations thread_situations();

/// Throws, which fails the job.
void expect(bool holds, int line = __builtin_LINE(), const char* file = __builtin_FILE());

/// The other rank's part of `actors`, in a job of two.
future<caf::actor> other_actor(runtime& rt, dist<caf::actor>& actors);

}  // namespace odeon::test
