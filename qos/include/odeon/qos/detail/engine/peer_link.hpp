#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/detail/base/count_up.hpp"
#include "odeon/fabric/detail/transports/link.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/engine/attachment.hpp"
#include "odeon/qos/detail/engine/handed_frames.hpp"
#include "odeon/qos/detail/engine/link_counts.hpp"
#include "odeon/qos/detail/engine/link_flow.hpp"
#include "odeon/qos/detail/engine/pending_calls.hpp"
#include "odeon/qos/detail/protocols/batch.hpp"
#include "odeon/qos/detail/protocols/link.hpp"

namespace odeon::detail {

class message_engine;

/// The end of a link to another program, as the engine sees it.
class external_end {
 public:
  /// A record in the lane `direct`, by the poller. It owes the link its `cost`.
  virtual void on_record(const qos::record& record, std::uint64_t cost) = 0;
  /// The link has broken, or the peer has broken a rule. Any thread.
  virtual void expel(const error& cause) noexcept = 0;
  /// Keeps it and its link alive.
  [[nodiscard]] virtual std::shared_ptr<void> keep_alive() = 0;

 protected:
  ~external_end() = default;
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
  external_end* external = nullptr;
};

/// Keeps an external peer's link alive. A rank's lives as long as its engine, and this then costs
/// nothing.
using link_ref = std::shared_ptr<peer_link>;

/// Drives one `qos::link` over the fabric. Any thread may call it, except where marked.
///
/// One sender at a time holds the sending half. Another that finds it held hands its frame over
/// and goes on. The receiving half is the poller's.
class peer_link {
 public:
  /// The longest body of a record that `try_send_in_place` can write.
  static constexpr std::size_t largest_in_place =
      fabric::shm::cell::inline_bytes - sizeof(qos::frame_header) - qos::record_header_size;

  peer_link(message_engine& owner, const link_terms& terms);

  /// Or an external peer's number.
  [[nodiscard]] int rank() const noexcept { return terms_.number; }
  /// Null for a rank.
  [[nodiscard]] external_end* external() const noexcept { return terms_.external; }
  [[nodiscard]] link_ref hold() {
    return external() == nullptr ? link_ref{link_ref{}, this}
                                 : link_ref{external()->keep_alive(), this};
  }
  /// An external peer's is of no use once the link is lost.
  [[nodiscard]] fabric::endpoint& endpoint() const noexcept { return *terms_.endpoint; }
  [[nodiscard]] handle_table& handles() const noexcept { return *terms_.handles; }
  [[nodiscard]] std::size_t max_message() const noexcept { return terms_.max_message; }
  [[nodiscard]] const qos::permissions& may() const noexcept { return protocol_.other().may; }
  [[nodiscard]] fabric::peer_id route() const noexcept { return terms_.route; }
  [[nodiscard]] std::size_t ordinal() const noexcept { return terms_.ordinal; }
  [[nodiscard]] const qos::send_credit& credit() const noexcept { return protocol_.sending(); }
  [[nodiscard]] const qos::burst_detector& bursts() const noexcept { return bursts_; }

  /// Only to an external peer, or in a job that survives losses. All that is sent on a lost link
  /// vanishes.
  [[nodiscard]] bool is_lost() const noexcept { return pending.is_lost(); }
  /// The poller only, once. Fails what is pending, and frees whoever waits for room.
  void lose(const error& cause);
  /// Sends what is queued, then those bytes if there are any, and never uses its route again.
  void cut(fabric::bytes last_words);

  /// Why the link admits nothing more: it is lost, or else overloaded.
  [[nodiscard]] error refusal() const;
  [[noreturn]] void throw_refusal() const;

  /// Encodes a frame of one record straight into a shared ring. `fill(std::byte* record)` returns
  /// how many bytes it has written. Returns false, having done nothing, unless the link is
  /// such a ring, has room, and has nothing queued.
  [[gnu::always_inline]] bool try_send_in_place(lane which, const auto& fill) {
    if (!send_lock_.try_lock()) [[unlikely]]
      return false;
    fabric::injector* const to = in_place_;
    if (to != nullptr && queue_.size() == 0 && handed_.cost() == 0) [[likely]] {
      to->lock();
      if (fabric::shm::cell* const slot = to->reserve()) [[likely]] {
        commit_in_place(which, *slot, fill(slot->data.data() + sizeof(qos::frame_header)));
        return true;
      }
      to->unlock();
    }
    send_lock_.unlock();
    return false;
  }

  // The next two return whether the frame still waits, and the caller then owes a `flush`. They may
  // take the buffer.

  /// Sends a persona's batch of calls, after whatever is queued. One that is `urgent` does not
  /// count as the start of a burst. `further_entries` counts, for statistics, the entries of its
  /// runs beyond the first of each.
  [[nodiscard]] bool submit(fabric::buffer& frame, bool urgent, std::size_t further_entries);
  /// Adds a frame's one record to the shared queue. It waits there only if `may_batch`.
  [[nodiscard]] bool append(lane which, fabric::buffer& frame, bool may_batch);

  /// Sends a frame of one record to another rank, after whatever is queued. The attachments go
  /// beside it, and take credit as its bytes do.
  void send_attached(lane which, fabric::buffer& frame, attachment_list&& beside);

  /// Sends a frame of calls that is in two parts, and copies it only if the transport cannot take
  /// it now. `head` starts with room for the frame's header.
  void send_joined(std::span<std::byte> head, fabric::bytes body);
  /// The largest frame that its transport takes as one packet.
  [[nodiscard]] std::size_t packet_size() const;

  void flush();
  /// Sends the hello, if no frame has.
  void introduce() {
    if (!is_introduced_.load(std::memory_order_acquire)) [[unlikely]]
      introduce_now();
  }

  /// The poller only.
  result<> accept_hello(const qos::hello& greeting) { return protocol_.accept_hello(greeting); }

  void describe_waits(std::vector<std::string>& waits) const;

  pending_calls pending;
  link_flow flow{*this};
  link_counts counts;
  /// The poller's: whether frames wait for a bulk transfer that was sent before them.
  bool holds_frames = false;
  /// The poller's: the attachments of the record that is being delivered. Its handler may take
  /// them.
  attachment_list attached;
  /// The master's: a value of `counts.arrived` up to which it has begun to serve every message.
  std::uint64_t served_up_to = 0;

 private:
  friend class link_flow;
  friend class message_engine;

  enum class phase : std::uint8_t { silent, greeted, cut };

  /// The poller's. It has checked the frame's header.
  [[gnu::always_inline]] void note_frame(lane which, std::size_t size) {
    if (which != lane::credit) bursts_.heard();
    count_up(counts.bytes_received, size);
  }
  /// The poller's. The frame's messages are in their mailboxes.
  void note_delivered(lane which, std::uint64_t cost) noexcept {
    count_up(counts.arrived, cost);
    if (which != lane::probe) count_up(counts.frames_received);
  }

  /// Takes the lock, unless it can hand the frame over instead.
  [[nodiscard]] bool lock_or_hand_over(lane which, fabric::buffer& frame);
  void introduce_now();

  // These need the lock.
  /// It unlocks the injector and the link.
  void commit_in_place(lane which, fabric::shm::cell& slot, std::size_t record_size);
  void queue_handed();
  /// Before the holder lets go. A frame that comes just after it waits for its sender's `flush`.
  void transmit_handed();
  [[nodiscard]] bool append_slowly(lane which, fabric::buffer& frame, bool may_batch);
  bool enqueue(lane which, fabric::buffer& frame, bool may_batch);
  /// Counts a frame that is about to leave. Returns false if the link is cut.
  [[nodiscard]] bool begin_frame(lane which, std::size_t size);
  void transmit(lane which, fabric::buffer& frame, bool urgent = false,
                std::size_t further_entries = 0);
  void transmit_queue();
  void transmit_credit();
  void seal(lane which, fabric::buffer& frame, std::size_t further_entries = 0);
  void post(fabric::bytes frame);
  void post(fabric::buffer&& frame);
  void post_large(lane which, fabric::buffer& frame);
  void post_large(lane which, fabric::buffer& frame, attachment_list&& beside);
  void greet();

  message_engine& owner_;
  link_terms terms_;
  qos::link protocol_;
  qos::burst_detector bursts_;
  std::atomic<bool> is_introduced_{false};
  handed_frames handed_;

  /// Guards the protocol's sending half, and what follows.
  biased_lock send_lock_;
  phase phase_ = phase::silent;
  /// Set by the greeting.
  fabric::injector* injector_ = nullptr;
  /// The injector again, unless the link is cut or each frame is recorded.
  fabric::injector* in_place_ = nullptr;
  fabric::buffer queue_;
  lane queue_lane_ = lane::direct;
  qos::batch batch_;
};

error undeliverable(const peer_link& from, const error& cause);

}  // namespace odeon::detail
