#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

/// Lets the call that starts a collective spin for a few microseconds for a step's message from
/// this host. Ranks that arrive together then finish without suspending. It belongs to the master
/// persona.
class step_waiter {
 public:
  explicit step_waiter(actor_rank& host) noexcept
      : net_{host.net()},
        scheduler_{host.scheduler_persona().core()},
        may_spin_{!host.is_oversubscribed()} {}

  /// The master is serving a frame from that link, whose one record has a body of that size.
  static void note_served(peer_link& from, std::size_t size) noexcept {
    const std::uint64_t arrived = from.counts.arrived.load();
    if (from.flow.unreleased() ==
        cost_of_calls(sizeof(qos::frame_header) + qos::record_header_size + size))
      from.served_up_to = arrived;
  }

  /// As `message_engine::await_calls`, if waiting is likely to pay and delays nobody for long.
  [[gnu::always_inline]] bool await(peer_link& from, const auto& serve) {
    if (skips_left_ != 0) {
      --skips_left_;
      return false;
    }
    if (!may_spin_ || (--until_clock_ == 0 && is_time_to_suspend())) return false;
    if (scheduler_.wanted() || !scheduler_.try_lock()) return false;
    // The step must not pass a call that its sender has made before.
    const bool has_come =
        (from.counts.arrived.load() == from.served_up_to || from.flow.unreleased() == 0) &&
        net_.await_calls(from, looks, serve);
    if (has_come) from.served_up_to = from.counts.arrived.load();
    scheduler_.unlock();
    skips_left_ = has_come ? 0 : next_skips_;
    next_skips_ = has_come ? 0 : std::min(2 * next_skips_ + 1, most_skips);
    return has_come;
  }

 private:
  /// A task that never suspends would keep its worker from all other work. The clock costs a fifth
  /// of a barrier, so it is read less often while collectives follow each other closely.
  [[gnu::noinline]] bool is_time_to_suspend() noexcept {
    const time_point now = net_.time().now();
    const bool are_close = now - std::exchange(last_reading_, now) < qos::max_batch_age / 2;
    until_clock_ = clock_stride_ = are_close ? std::min(2 * clock_stride_, longest_stride) : 1;
    if (now - last_suspension_ <= qos::max_batch_age) return false;
    last_suspension_ = now;
    return true;
  }

  static constexpr unsigned longest_stride = 16;
  static constexpr unsigned looks = 8192;
  static constexpr unsigned most_skips = 255;

  message_engine& net_;
  persona_core& scheduler_;
  bool may_spin_;
  time_point last_suspension_{};
  time_point last_reading_{};
  unsigned clock_stride_ = 1;
  unsigned until_clock_ = 1;
  /// Each wait in vain doubles the number of those that are then left out.
  unsigned skips_left_ = 0;
  unsigned next_skips_ = 0;
};

}  // namespace odeon::detail
