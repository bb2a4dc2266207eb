#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/detail/wire.hpp"
#include "odeon/fabric/detail/biased_lock.hpp"
#include "odeon/fabric/detail/count_up.hpp"
#include "odeon/fabric/detail/link.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/fabric/detail/callback.hpp"
#include "odeon/qos/detail/batch.hpp"
#include "odeon/qos/detail/link.hpp"
#include "odeon/qos/detail/pending_table.hpp"

namespace odeon::detail {

class peer_link;
class external_peer;
class message_engine;

/// Who at the receiver takes a frame. All lanes share the link's one order.
enum class lane : std::uint8_t {
  credit,  ///< Nobody: the frame is empty.
  calls,   ///< The master persona, which is given the whole frame.
  direct,  ///< The poller, record by record: actor messages, and replies that the master ignores.
  system,  ///< As `calls`, but with no credit, so that `quiesce` does not see its own messages.
  probe,   ///< As `system`, and not even counted, for the same reason in deadlock detection.
  bulk,    ///< Stands for a large frame, which a bulk transfer brings: its lane, number and size.
};

/// From this size on, a frame to another rank goes by a bulk transfer, which leaves the link free.
inline constexpr std::size_t smallest_bulk_frame = std::size_t{4} << 20;

/// A frame is a message, or a batch of small ones, with their headers.
constexpr std::size_t largest_frame(std::size_t max_message) noexcept {
  return max_message + 4 * qos::full_batch_size;
}

/// Record kinds that mean the same in every lane. A lane's own start at `first_lane_record`.
inline constexpr std::uint32_t value_reply = 0;
inline constexpr std::uint32_t error_reply = 1;
inline constexpr std::uint32_t first_lane_record = 2;

/// Credit stands for the receiver's memory: the bytes, and the buffer or mailbox element that holds
/// them.
inline constexpr std::size_t call_frame_overhead = 128;
inline constexpr std::size_t direct_record_overhead = 256;

/// In a call's token: the master persona waits, so the reply belongs in the lane `calls`.
inline constexpr std::uint64_t master_waits = std::uint64_t{1} << 63;

struct pending_operation {
  const char* name;
  void* receiver;
  /// Given either a value to decode or a failure.
  void (*finish)(const pending_operation& self, reader* value, const error* failure) noexcept;
};

/// What a link is made of. What it points to outlives the link's use.
struct link_terms {
  qos::peer self;
  qos::peer other;
  const qos::job_key* key;
  qos::credit_limits limits;
  std::size_t max_message;
  fabric::endpoint* endpoint;
  fabric::peer_id route;
  handle_table* handles;
  /// The peer's rank, or an external peer's number.
  int number;
  /// Of a rank's link: dense, in the order of opening.
  std::size_t ordinal = 0;
  external_peer* external = nullptr;
};

/// Keeps an external peer's link alive. A rank's lives as long as its network, and this then costs nothing.
using link_ref = std::shared_ptr<peer_link>;

/// Drives one `qos::link` over the fabric. Any thread may call it, except where marked.
class peer_link {
 public:
  peer_link(message_engine& owner, const link_terms& terms);

  /// Or an external peer's number.
  [[nodiscard]] int rank() const noexcept { return terms_.number; }
  /// Null for a rank.
  [[nodiscard]] external_peer* external() const noexcept { return terms_.external; }
  [[nodiscard]] link_ref hold() {
    return terms_.external == nullptr ? link_ref{link_ref{}, this} : hold_external();
  }
  /// An external peer's is of no use once the link is lost.
  [[nodiscard]] fabric::endpoint& endpoint() const noexcept { return *terms_.endpoint; }
  [[nodiscard]] handle_table& handles() const noexcept { return *terms_.handles; }
  [[nodiscard]] std::size_t max_message() const noexcept { return terms_.max_message; }
  [[nodiscard]] const qos::permissions& may() const noexcept { return link_.other().may; }
  [[nodiscard]] fabric::peer_id route() const noexcept { return terms_.route; }
  [[nodiscard]] std::size_t ordinal() const noexcept { return terms_.ordinal; }
  [[nodiscard]] const qos::send_credit& credit() const noexcept { return link_.sending(); }
  [[nodiscard]] const qos::burst_detector& bursts() const noexcept { return bursts_; }

  /// Only to an external peer, or in a job that survives losses. All that is sent on a lost link vanishes.
  [[nodiscard]] bool is_lost() const noexcept { return is_lost_.load(std::memory_order_acquire); }
  /// The poller only, once. Fails what is pending, and frees whoever waits for room.
  void lose(const error& cause);
  /// Sends what is queued, then those bytes if there are any, and never uses its route again.
  void cut(fabric::bytes last_words);

  /// Why the link admits nothing more: it is lost, or else overloaded.
  [[nodiscard]] error refusal() const;
  [[noreturn]] void throw_refusal() const;

  /// Sends a persona's batch of calls, after whatever is queued. A large buffer is taken.
  /// One that is `urgent` does not count as the start of a burst.
  /// `further_entries` counts, for statistics, those of its runs beyond the first of each.
  void submit(fabric::buffer& frame, bool urgent = false, std::size_t further_entries = 0);

  /// Encodes a frame of one record of calls straight into a shared ring. `fill(std::byte* body)`
  /// writes up to `largest_in_place` bytes, and returns how many. Returns false, having done
  /// nothing, unless the link is such a ring, with room and with nothing queued.
  [[gnu::always_inline]] bool try_send_in_place(std::uint32_t kind, const auto& fill) {
    send_lock_.lock();
    fabric::injector* const to = in_place_;
    if (to != nullptr && queue_.size() == 0) [[likely]] {
      to->lock();
      if (fabric::shm::cell* const slot = to->reserve()) [[likely]] {
        std::byte* const record = slot->data.data() + sizeof(qos::frame_header);
        const std::size_t size = fill(record + qos::record_header_size);
        qos::write_record_header(record, kind, size);
        commit_in_place(*slot, qos::record_header_size + size);
        return true;
      }
      to->unlock();
    }
    send_lock_.unlock();
    return false;
  }
  static constexpr std::size_t largest_in_place =
      fabric::shm::cell::inline_bytes - sizeof(qos::frame_header) - qos::record_header_size;

  /// Adds a frame's one record to the shared queue. Returns whether it still waits there, which it
  /// does only if `may_batch`: the caller then owes a `flush`.
  bool append(lane which, fabric::buffer& frame, bool may_batch);
  void flush();
  /// Sends the hello, if no frame has.
  void introduce() {
    if (!is_introduced_.load(std::memory_order_acquire)) [[unlikely]]
      introduce_now();
  }

  /// Takes credit for memory that a message will use at the peer beyond its own size.
  void surcharge(std::uint64_t cost);
  /// The peer has done so, for a message that is here now.
  void note_surcharge(std::uint64_t cost) noexcept { surcharges_received_ += cost; }
  /// What the peer will count as `arrived` for all that has been sent.
  [[nodiscard]] std::uint64_t charged() const noexcept {
    // Read first, so that the difference is never too small.
    const std::uint64_t extra = surcharges_sent_.load();
    return credit().charged() - extra;
  }

  /// A message from the peer is gone.
  void release(std::uint64_t cost);
  void return_credit();

  /// Calls `then` once the link is under its soft limit: at once, or from the poller.
  void when_room(callback then);
  [[nodiscard]] std::size_t waiting_for_room() const noexcept { return waiting_.load(); }
  [[nodiscard]] bool relieve(time_point now);
  void forgive_debt();
  /// The poller only. As `send_credit::widen`.
  void widen(std::uint64_t extra) noexcept { link_.sending().widen(extra); }
  /// The bulk transfer of one of its frames has ended.
  void frame_has_left(std::size_t size) noexcept { bytes_in_transfer_ -= size; }
  [[nodiscard]] std::size_t bytes_in_transfer() const noexcept { return bytes_in_transfer_.load(); }

  /// Returns the token that the reply must carry. Throws if the link is lost.
  [[gnu::always_inline]] std::uint64_t await_reply(const pending_operation& operation) {
    pending_lock_.lock();
    const std::lock_guard guard{pending_lock_, std::adopt_lock};
    if (is_lost()) [[unlikely]]
      throw_refusal();
    return pending_.emplace(operation.name, operation.receiver, operation.finish);
  }
  /// Completes the operation with that token. Throws if there is none.
  [[gnu::always_inline]] void take_value(std::uint64_t token, reader& value) {
    take_pending(token, "a reply answers no pending operation",
                 [&](const pending_operation& found) { found.finish(found, &value, nullptr); });
  }
  /// Completes the operation that a reply record names. Throws if there is none.
  void take_reply(const qos::record& reply);
  /// Completes an operation whose request never left.
  void withdraw(std::uint64_t token, const error& cause);
  /// Fails every pending operation, and drops whoever waits for room.
  void fail_pending(const error& cause);
  void describe_waits(std::vector<std::string>& waits) const;

  /// The poller only. `receive` throws for a bad header.
  result<> accept_hello(const qos::hello& greeting) { return link_.accept_hello(greeting); }
  lane receive(fabric::bytes frame) {
    const auto which = static_cast<lane>(link_.accept(frame));
    note_frame(which, frame.size());
    pass_on_credit();
    return which;
  }
  /// As `receive`, for a frame of calls that nothing holds up. The caller owes a `pass_on_credit`.
  /// False, having done nothing, otherwise.
  [[gnu::always_inline]] bool try_receive_calls(fabric::bytes frame) {
    if (holds_frames || !may().call ||
        !link_.try_accept(frame, static_cast<std::uint8_t>(lane::calls)))
      return false;
    note_frame(lane::calls, frame.size());
    if (waiting_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      offer_room();
    return true;
  }
  /// Frees whoever waits for the room that a frame has brought.
  void pass_on_credit() {
    // A write, not a read: it orders the credit before any `when_room` that it does not see.
    if (waiting_.fetch_add(0) != 0) [[unlikely]]
      offer_room();
  }
  void delivered_calls(std::size_t frame_size) noexcept {
    delivered(lane::calls, frame_size - sizeof(qos::frame_header) + call_frame_overhead);
  }
  /// Counts a frame once its messages are in their mailboxes.
  void delivered(lane which, std::uint64_t cost) noexcept {
    count_up(arrived_, cost);
    if (which != lane::probe) count_up(frames_received_);
  }

  /// For the bytes of channels and transfers too. The second is the poller's.
  void note_sent_beside(std::uint64_t size) noexcept { bytes_sent_beside_ += size; }
  void note_received(std::uint64_t size) noexcept { count_up(bytes_received_, size); }
  [[nodiscard]] std::uint64_t bytes_sent() const noexcept {
    return bytes_sent_.load() + bytes_sent_beside_.load();
  }
  [[nodiscard]] std::uint64_t bytes_received() const noexcept { return bytes_received_.load(); }

  /// The poller's: whether frames wait for a bulk transfer that was sent before them.
  bool holds_frames = false;

  [[nodiscard]] std::uint64_t arrived() const noexcept { return arrived_.load(); }
  /// The credit of the peer's messages that still exist here.
  [[nodiscard]] std::uint64_t unreleased() const noexcept {
    // A frame's messages may be gone before it counts as arrived.
    const std::uint64_t released = link_.receiving().released();
    return std::max(arrived() + surcharges_received_.load(), released) - released;
  }
  [[nodiscard]] std::uint64_t frames_sent() const noexcept { return frames_sent_.load(); }
  [[nodiscard]] std::uint64_t frames_received() const noexcept { return frames_received_.load(); }

 private:
  enum class phase : std::uint8_t { silent, greeted, cut };

  [[gnu::always_inline]] void note_frame(lane which, std::size_t size) {
    if (which != lane::credit) bursts_.heard();
    note_received(size);
  }

  link_ref hold_external();
  /// Unlocks the injector and the link.
  void commit_in_place(fabric::shm::cell& slot, std::size_t record_size);
  void seal(lane which, fabric::buffer& frame, std::size_t further_entries = 0);
  void transmit(lane which, fabric::buffer& frame, bool urgent = false,
                std::size_t further_entries = 0);
  void post(fabric::bytes frame);
  void post_large(lane which, fabric::buffer& frame);
  void transmit_queue();
  void introduce_now();
  void greet();
  void offer_room();
  /// Calls `finish` with the operation, unless the loss of the link has failed that already.
  [[gnu::always_inline]] void take_pending(std::uint64_t token, const char* complaint,
                                           const auto& finish) {
    pending_lock_.lock();
    const pending_operation* const found = pending_.find(token & ~master_waits);
    if (found == nullptr) [[unlikely]] {
      pending_lock_.unlock();
      if (!is_lost()) reader::reject(complaint);
      return;
    }
    const pending_operation operation = *found;
    pending_.erase(token);
    pending_lock_.unlock();
    finish(operation);
  }
  void fail_operations(const error& cause);

  message_engine& owner_;
  link_terms terms_;
  qos::link link_;
  qos::burst_detector bursts_;
  std::atomic<bool> is_introduced_{false};
  std::atomic<bool> is_lost_{false};
  /// Set before the flag above.
  std::optional<error> loss_;

  /// Guards the link's sending half, the queue and the waiters.
  biased_lock send_lock_;
  phase phase_ = phase::silent;
  /// Set by the greeting.
  fabric::injector* injector_ = nullptr;
  /// The same, unless the link is cut or each frame is recorded.
  fabric::injector* in_place_ = nullptr;
  fabric::buffer queue_;
  lane queue_lane_ = lane::direct;
  qos::batch batch_;
  std::vector<callback> room_waiters_;
  std::atomic<std::size_t> waiting_{0};
  std::atomic<std::uint64_t> frames_sent_{0};
  std::atomic<std::uint64_t> bytes_sent_{0};
  std::atomic<std::uint64_t> bytes_sent_beside_{0};
  std::atomic<std::size_t> bytes_in_transfer_{0};

  mutable biased_lock pending_lock_;
  qos::pending_table<pending_operation> pending_;

  std::atomic<std::uint64_t> surcharges_sent_{0};
  std::atomic<std::uint64_t> surcharges_received_{0};
  std::atomic<std::uint64_t> arrived_{0};
  std::atomic<std::uint64_t> frames_received_{0};
  std::atomic<std::uint64_t> bytes_received_{0};
};

/// "OPERATION to rank R: CAUSE".
error name_failure(const char* operation, int rank, const error& cause);
error undeliverable(const peer_link& from, const error& cause);

}  // namespace odeon::detail
