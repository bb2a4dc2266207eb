#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/count_up.hpp"

namespace odeon::qos {

/// In bytes that were sent and that the receiver has not yet finished with.
struct credit_limits {
  std::size_t soft = 0;  ///< Producers wait here.
  std::size_t hard = 0;  ///< New messages are refused here.
};

/// The sender's account. `charge` and the calls about relief need one lock between them, and
/// `refund` one caller at a time. Any thread may read.
class send_credit {
 public:
  explicit send_credit(credit_limits limits) noexcept
      : limits_{limits}, soft_{limits.soft}, hard_{limits.hard} {}

  [[nodiscard]] const credit_limits& limits() const noexcept { return limits_; }

  /// Since the link opened.
  [[nodiscard]] std::uint64_t charged() const noexcept {
    return charged_.load(std::memory_order_acquire);
  }

  [[nodiscard]] std::uint64_t outstanding() const noexcept {
    // Read first: neither count falls, so the difference cannot go below zero.
    const std::uint64_t returned = returned_.load(std::memory_order_acquire);
    return charged() - returned;
  }

  [[nodiscard]] bool has_room() const noexcept {
    return outstanding() < soft_.load(std::memory_order_acquire);
  }

  /// Whatever its size, a message is admitted below the hard limit. So at most one message sticks
  /// out past it, and an oversized one never fails for credit that is on its way back.
  [[nodiscard]] bool admits() const noexcept {
    return outstanding() < hard_.load(std::memory_order_acquire);
  }

  /// Admits that much more than the hard limit, for traffic that has a limit of its own. It takes
  /// the same caller as `write_off`, and changes nothing after that.
  void widen(std::uint64_t extra) noexcept {
    if (hard_.load() != 0) hard_.store(limits_.hard + extra);
  }

  /// The peer is lost. From now on nothing is admitted, and nobody has to wait for room.
  void write_off() noexcept {
    hard_.store(0);
    soft_.store(~std::uint64_t{0});
  }

  void charge(std::uint64_t cost) noexcept {
    charged_.store(charged_.load(std::memory_order_relaxed) + cost, std::memory_order_release);
  }

  /// Takes the peer's running total. False if no honest peer could have sent it.
  [[nodiscard]] bool refund(std::uint64_t returned) noexcept {
    if (returned < returned_.load(std::memory_order_relaxed) || returned > charged()) return false;
    returned_.store(returned, std::memory_order_release);
    return true;
  }

  /// Whether a producer that is past the soft limit may run anyway, because no credit is returning
  /// and the peer may be waiting for that very producer. The wait doubles with the debt run up this
  /// way, so a receiver that is merely slow still holds its senders back.
  [[nodiscard]] bool relieve(time_point now) noexcept;

  /// For when it is known that no credit will ever return without relief.
  void forgive_debt() noexcept { debt_ = 0; }

 private:
  credit_limits limits_;
  /// The limits in force, so that a message pays nothing to learn of a loss.
  std::atomic<std::uint64_t> soft_;
  std::atomic<std::uint64_t> hard_;
  std::atomic<std::uint64_t> charged_{0};
  std::atomic<std::uint64_t> returned_{0};

  std::optional<std::uint64_t> relieved_at_charge_;
  std::optional<time_point> stalled_since_;
  std::uint64_t returned_when_stalled_ = 0;
  std::uint64_t debt_ = 0;
};

/// The receiver's account. `report` needs a lock. Any thread may call the rest.
class receive_credit {
 public:
  /// Credit goes back unasked once a quarter of the sender's soft limit has gathered.
  void set_soft_limit(std::uint64_t soft) noexcept {
    worth_a_frame_.store(soft / 4 + 1, std::memory_order_relaxed);
  }

  /// A message is gone. Returns whether a frame should now carry the credit back.
  [[nodiscard]] bool release(std::uint64_t cost) noexcept {
    released_.fetch_add(cost);
    return unreported() >= worth_a_frame_.load(std::memory_order_relaxed);
  }

  /// The same with no fence, for one caller at a time.
  [[nodiscard]] bool release_alone(std::uint64_t cost) noexcept {
    odeon::detail::count_up(released_alone_, cost);
    return unreported() >= worth_a_frame_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t released() const noexcept {
    return released_.load() + released_alone_.load();
  }

  [[nodiscard]] std::uint64_t unreported() const noexcept {
    // Pairs with `report`: `released` is then at least what was reported.
    const std::uint64_t reported = reported_.load(std::memory_order_acquire);
    return released() - reported;
  }

  /// The running total for a frame that is about to leave.
  [[nodiscard]] std::uint64_t report() noexcept {
    const std::uint64_t total = released();
    reported_.store(total, std::memory_order_release);
    return total;
  }

 private:
  std::atomic<std::uint64_t> released_{0};
  std::atomic<std::uint64_t> released_alone_{0};
  std::atomic<std::uint64_t> reported_{0};
  std::atomic<std::uint64_t> worth_a_frame_{1};
};

}  // namespace odeon::qos
