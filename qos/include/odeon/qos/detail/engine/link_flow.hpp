#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/callback.hpp"

namespace odeon::detail {

class peer_link;

/// A link's flow control: who waits for its credit, and when the peer's credit returns. Any thread
/// may call it, except where marked.
class link_flow {
 public:
  explicit link_flow(peer_link& link) noexcept : link_{link} {}

  /// Takes credit for memory that a message will use at the peer beyond its own size.
  void surcharge(std::uint64_t cost);
  /// The peer has done so, for a message that is here now.
  void note_surcharge(std::uint64_t cost) noexcept { surcharges_received_ += cost; }
  /// What the peer will count as `arrived` for all that has been sent.
  [[nodiscard]] std::uint64_t charged() const noexcept;
  /// The credit of the peer's messages that still exist here.
  [[nodiscard]] std::uint64_t unreleased() const noexcept;

  /// A message from the peer is gone.
  void release(std::uint64_t cost);
  void return_credit();

  /// Calls `then` once the link is under its soft limit: at once, or from the poller.
  void when_room(callback then);
  [[nodiscard]] std::size_t waiting_for_room() const noexcept { return waiting_.load(); }
  /// Frees whoever waits for the room that a frame has brought.
  void pass_on_credit() {
    // A write, not a read: it orders the credit before any `when_room` that it does not see.
    if (waiting_.fetch_add(0) != 0) [[unlikely]]
      offer_room();
  }
  void offer_room();
  void drop_waiters();

  /// As those of `send_credit`. The last is the poller's.
  [[nodiscard]] bool relieve(time_point now);
  void forgive_debt();
  void widen(std::uint64_t extra) noexcept;

 private:
  peer_link& link_;
  /// Under the link's lock.
  std::vector<callback> waiters_;
  std::atomic<std::size_t> waiting_{0};
  std::atomic<std::uint64_t> surcharges_sent_{0};
  std::atomic<std::uint64_t> surcharges_received_{0};
};

}  // namespace odeon::detail
