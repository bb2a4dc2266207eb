#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "odeon/fabric/clock.hpp"

namespace odeon::qos {

/// The delivery that a channel is opened with: a component's type, and values by name. What is left
/// out takes its default.
struct attributes {
  std::string type;
  std::map<std::string, std::int64_t, std::less<>> values{};

  bool operator==(const attributes&) const = default;
};

/// A send completes when its message has left.
struct noop {
  /// From 0 to 7. A channel sends only while none with a higher number can.
  std::int64_t priority = 0;
  /// The time that each send is allowed. Zero is no limit.
  duration deadline{};
  /// In bytes a second. Zero is no limit.
  std::int64_t rate = 0;
  /// The bytes that may be on their way or held by the receiver.
  std::int64_t credit = std::int64_t{4} << 20;
  /// The bytes of unfinished sends beyond which another is refused.
  std::int64_t queue = std::int64_t{256} << 20;

  operator attributes() const;
};

/// A send completes when the peer acknowledges it. Messages arrive in order, and never twice.
struct ack {
  static constexpr std::int64_t unlimited = -1;

  /// The messages, and their bytes, that may wait for an acknowledgement.
  std::int64_t window = 4096;
  std::int64_t window_bytes = std::int64_t{4} << 20;
  /// How often lost bytes are sent again before their send fails.
  std::int64_t retries = unlimited;
  /// Whether the peer acknowledges a message only once its handler has run.
  bool after_handler = false;

  // As in `noop`.
  std::int64_t priority = noop{}.priority;
  duration deadline = noop{}.deadline;
  std::int64_t rate = noop{}.rate;
  std::int64_t credit = noop{}.credit;
  std::int64_t queue = noop{}.queue;

  operator attributes() const;
};

}  // namespace odeon::qos
