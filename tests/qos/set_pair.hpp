#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <map>
#include <ostream>
#include <random>
#include <string_view>
#include <vector>

#include "odeon/qos/channel_set.hpp"

namespace odeon::qos::test {

using namespace std::chrono_literals;
using kind = channel_event::kind;
using blob = std::vector<std::byte>;

inline constexpr std::size_t kib = 1024;

/// From `ODEON_TEST_SEED`, or else random. It is printed.
std::uint64_t draw_seed();

/// Bytes that differ with `salt`, and from place to place.
fabric::buffer pattern(fabric::buffer_pool& pool, std::size_t size, std::uint64_t salt);
bool is_pattern(fabric::bytes contents, std::uint64_t salt);

template <class T>
bool failed_with(const result<T>& outcome, errc code, std::string_view mentioning = {}) {
  return !outcome && outcome.error().code() == code &&
         std::string_view{outcome.error().what()}.find(mentioning) != std::string_view::npos;
}

enum class path : std::uint8_t { stream, datagrams, both };
inline constexpr std::array every_path{path::stream, path::datagrams, path::both};

channel_set_options options_for(path way);

/// What may happen to bare frames.
struct frame_faults {
  double drop = 0;
  double duplicate = 0;
  double reorder = 0;
};

/// One end of a `set_pair`, with all that has happened to it.
struct set_end {
  set_end(const registry& types, fabric::buffer_pool& pool, channel_set_options options)
      : set{types, pool, std::move(options)} {}

  [[nodiscard]] std::vector<const channel_event*> all(kind what) const;
  [[nodiscard]] std::size_t count(kind what) const { return all(what).size(); }
  /// Those of the messages, which must be whole.
  [[nodiscard]] std::vector<std::uint64_t> labels() const;
  /// Of the one `sent` event with that token.
  [[nodiscard]] const result<>& outcome(std::uint64_t token) const;

  channel_set set;
  std::vector<channel_event> log;
  /// If there is one, it gets the events in place of the log.
  std::function<void(channel_event&)> on_event;
  /// Whether a logged message is consumed and handled at once.
  bool consumes = true;
  /// Asked of each bare frame that it writes.
  std::function<bool(fabric::bytes)> loses;
  std::size_t frames = 0;
};

/// Two channel sets, and a network between them under a virtual clock.
class set_pair {
 public:
  explicit set_pair(path way, std::uint64_t seed = 0)
      : set_pair{options_for(way), options_for(way), seed} {}
  set_pair(channel_set_options of_a, channel_set_options of_b, std::uint64_t seed = 0);

  [[nodiscard]] time_point now() const noexcept { return now_; }

  /// Opens a channel from `a`, which is then `here` and `there`.
  void open(const attributes& wanted);
  /// From `a` on `here`. The number is its token, its label and its pattern's salt.
  result<> send(std::uint64_t number, std::size_t size, time_point deadline = never);

  /// Does what is due at this moment.
  void turn();
  void run_for(duration time);
  /// Until nothing is on its way, and nothing is due.
  void settle() { run_until(never); }

  fabric::buffer_pool pool;
  registry types_of_a;
  registry types_of_b;
  set_end a;
  set_end b;
  channel_id here = 0;
  channel_id there = 0;
  frame_faults faults;
  duration latency = 10us;
  std::mt19937_64 random;

 private:
  struct flying_frame {
    set_end* to;
    blob contents;
  };

  void run_until(time_point end);
  void serve(set_end& from, set_end& to);
  bool happens(double chance) { return std::bernoulli_distribution{chance}(random); }

  time_point now_{1h};
  blob room_;
  std::multimap<time_point, flying_frame> flying_;
};

inline std::vector<std::uint64_t> numbers_below(std::uint64_t end) {
  std::vector<std::uint64_t> all(end);
  for (std::uint64_t i = 0; i < end; ++i) all[i] = i;
  return all;
}

}  // namespace odeon::qos::test

/// A case that runs for `noop` and `ack` on every path. The body gets `ends`, and `wanted` to open.
#define ODEON_CHANNEL_CONTRACT(name)                                         \
  static void name##_body(set_pair&, attributes);                            \
  BOOST_AUTO_TEST_CASE(name) {                                               \
    for (const path way : every_path) {                                      \
      for (const char* type : {"noop", "ack"}) {                             \
        BOOST_TEST_INFO_SCOPE(type << " on path " << static_cast<int>(way)); \
        set_pair ends{way};                                                  \
        name##_body(ends, {type});                                           \
      }                                                                      \
    }                                                                        \
  }                                                                          \
  static void name##_body(set_pair& ends, attributes wanted)
