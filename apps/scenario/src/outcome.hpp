#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "value.hpp"

namespace odeon::scenario {

/// What decides one run of a script.
struct run_options {
  std::string path;
  std::uint64_t seed = 1;
  /// Set for real ranks.
  std::optional<std::string> transport{};
  /// The names of the faults that may happen. Without it, all may.
  std::optional<std::set<std::string>> only{};
  std::chrono::seconds timeout{60};
  std::size_t events_kept = 20;
};

/// In the order of the exit statuses.
enum class verdict : std::uint8_t { passed, failed, could_not_run };

struct event {
  /// Nanoseconds since the script began.
  std::int64_t time = 0;
  /// From 1, or 0 for the script's own.
  int job = 0;
  /// Both are -1 if there is none. With both, it is a packet or a datagram.
  int rank = -1;
  int to = -1;
  /// "message", "resend", "ack", "ping", "step" or "fault".
  std::string kind;
  std::string text;
  bool is_lost = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(event, time, job, rank, to, kind, text, is_lost)

struct injected_fault {
  /// As `--only` takes it.
  std::string name;
  std::string text;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(injected_fault, name, text)

struct outcome {
  verdict end = verdict::passed;
  /// "FILE:LINE", if it has one.
  std::string where;
  /// Its first line says what kind of failure it is.
  std::string message;
  /// Empty for real ranks.
  std::string digest;
  std::int64_t time = 0;
  std::int64_t assertions = 0;
  /// By job.
  std::vector<int> sizes;
  /// The last ones, of so many.
  std::vector<event> events;
  std::uint64_t all_events = 0;
  std::vector<injected_fault> faults;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(outcome, end, where, message, digest, time, assertions, sizes,
                                   events, all_events, faults)

}  // namespace odeon::scenario
