#pragma once

#include <atomic>
#include <cstddef>
#include <list>

#include "odeon/personas/detail/callback.hpp"

namespace odeon::detail {

class guest;

/// Lets only a few of a client's messages into mailboxes at once, and parks the rest in order. So
/// another client's message waits behind few of them, however many this one has sent. It belongs to
/// the poller, except where marked.
class guest_intake {
 public:
  /// Enough to keep an actor busy while the poller is not looking.
  static constexpr std::size_t window = 256;

  explicit guest_intake(guest& owner) noexcept : owner_{owner} {}

  /// A message for an actor has been read.
  void note_read() noexcept { ++alive_; }
  /// One has been destroyed. Any thread.
  void note_gone() noexcept;

  /// Whether the message that was read last may go to its mailbox now. If not, it must be parked.
  [[nodiscard]] bool has_room() noexcept;
  void park(callback deliver);
  /// Runs `step` once all that is parked has been delivered.
  void then(callback step);
  void pass_all();
  void drop_all();

  [[nodiscard]] bool is_idle() const noexcept { return alive_.load() == 0; }

 private:
  struct entry {
    callback run;
    bool is_message;
  };

  void run_first();
  void pump();
  void plan_relief();

  guest& owner_;
  std::list<entry> parked_;
  std::size_t parked_messages_ = 0;
  /// More than the window only while the actors are taking none: they may be skipping them.
  std::size_t allowance_ = window;
  bool has_planned_relief_ = false;
  /// Those in mailboxes, and those that are parked.
  std::atomic<std::size_t> alive_{0};
  std::atomic<std::size_t> gone_{0};
  /// The poller goes on when fewer than this are alive.
  std::atomic<std::size_t> resume_below_{0};
};

}  // namespace odeon::detail
