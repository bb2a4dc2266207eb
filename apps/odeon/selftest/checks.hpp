#pragma once

#include <cstdint>
#include <odeon/odeon.hpp>
#include <span>
#include <string>
#include <vector>

/// The checks of `odeon selftest`. Each throws if anything fails, or arrives changed.
namespace odeon::selftest {

struct pair_figures {
  std::string transport;
  double call_seconds = 0;
  double bulk_bytes_per_second = 0;
  double put_bytes_per_second = 0;
  double get_bytes_per_second = 0;

  friend auto inspect(auto& f, pair_figures& x) {
    return f(x.transport, x.call_seconds, x.bulk_bytes_per_second, x.put_bytes_per_second,
             x.get_bytes_per_second);
  }
};
ODEON_MESSAGE(pair_figures, "odeon.selftest.pair_figures")

struct file_figures {
  double written_bytes_per_second = 0;
  double read_bytes_per_second = 0;
};
ODEON_MESSAGE(file_figures, "odeon.selftest.file_figures")

/// Calls, a bulk transfer, a put and a get, from this rank to another.
task<pair_figures> check_pair(runtime& rt, int other);

/// Collective. Every rank writes a block of a new file, and reads another rank's. It leaves the
/// file.
task<file_figures> check_file(runtime& rt, std::string path);

using words = std::vector<std::uint64_t>;

/// What any rank can make again from the seed.
words make_pattern(std::uint64_t seed, std::size_t count);
/// Throws unless `got` is that seed's pattern. `what` names the operation that brought it.
void expect_pattern(std::span<const std::uint64_t> got, std::uint64_t seed, std::string_view what);

inline double seconds_since(const runtime& rt, time_point start) {
  return std::chrono::duration<double>{rt.now() - start}.count();
}

}  // namespace odeon::selftest
