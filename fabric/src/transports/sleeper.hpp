#pragma once

#include <poll.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/system.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// Where an endpoint's driver sleeps. Until `open` it has no descriptors, and never blocks.
class sleeper {
 public:
  /// Bit `i` stands for transport `i`.
  using transport_set = std::uint64_t;
  static constexpr std::size_t most_transports = 8;

  result<> open(std::span<const std::unique_ptr<transport>> transports);
  /// For when they close: `ppoll` returns at once for a closed descriptor.
  void forget_transports() noexcept;

  /// Announces a sleep, after which the driver looks for work once more. False, if a `wake` was
  /// waiting. `leave` follows either way.
  [[nodiscard]] bool enter() noexcept;
  void sleep(duration timeout) noexcept;
  /// The same in all these beds at once.
  void sleep(duration timeout, std::span<sleeper* const> beds);
  /// The transports whose descriptors were readable, if there was a sleep since the last call.
  [[nodiscard]] transport_set take_readable() noexcept { return std::exchange(readable_, 0); }
  void leave() noexcept;

  /// Ends the current sleep, or else the next one. Any thread.
  void wake() noexcept;

  /// Ends the current sleep only: for work that the driver's last look would find. Any thread.
  void nudge() noexcept;

 private:
  static constexpr unsigned asleep = 1;
  static constexpr unsigned woken = 2;

  void ring() noexcept;
  /// Takes its own part of what `ppoll` found.
  void note(std::span<const pollfd> found) noexcept;

  std::atomic<unsigned> state_{0};
  /// Each transport's descriptor, then the bell. An epoll set of them would be told of every packet
  /// while the driver is awake too, which costs a round trip by TCP nearly 2 µs.
  std::vector<pollfd> watched_;
  unique_fd bell_;
  transport_set readable_ = 0;
  /// The descriptors of several beds.
  std::vector<pollfd> joint_;
};

}  // namespace odeon::fabric
