#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/fifo.hpp"
#include "base/system.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// A message on its way out.
struct outgoing {
  tag label = 0;
  bytes rest;  ///< What the link has not taken yet.
  std::size_t size = 0;
  buffer owned;                       ///< Holds `rest`, unless that is borrowed.
  completion_queue* queue = nullptr;  ///< Null for a post.
  void* context = nullptr;
};

/// Cuts the messages for one peer into packets, and keeps those that its link has no room for.
/// Any thread may call it while it holds the lock. Calls that complete sends are the driver's.
class alignas(cache_line) outbox final : public injector {
 public:
  /// The most that one call copies, so that nobody holds the lock for long.
  static constexpr std::size_t turn_bytes = std::size_t{1} << 20;

  /// What a message in the backlog takes beside its bytes.
  static constexpr std::size_t message_cost = 256;

  explicit outbox(peer_id peer) noexcept : peer_{peer} {}

  [[nodiscard]] peer_id peer() const noexcept { return peer_; }
  [[nodiscard]] bool is_open() const noexcept { return link_ != nullptr; }
  /// Failed once the outbox is closed.
  [[nodiscard]] const result<>& status() const noexcept { return status_; }
  [[nodiscard]] bool has_backlog() const noexcept { return !backlog_.empty(); }
  [[nodiscard]] bool has_completions() const noexcept { return !finished_.empty(); }

  void open(std::unique_ptr<link> opened, std::size_t max_payload,
            std::size_t max_message) noexcept;

  /// Sends two parts that fit one packet, if nothing stands in their way.
  [[nodiscard]] bool try_send_joined(tag label, bytes head, bytes body) {
    return link_ != nullptr && backlog_.empty() && link_->try_send_joined(label, head, body);
  }

  /// Whether a message of that size keeps the backlog within `limit`, or is the only one. After a
  /// no, nothing more leaves, so that the stream has no gap, and the driver must lose the peer.
  [[nodiscard]] bool admits(std::size_t size, std::size_t limit) noexcept {
    is_overloaded_ |= !backlog_.empty() && backlog_load_ + size + message_cost > limit;
    return !is_overloaded_;
  }
  [[nodiscard]] bool is_overloaded() const noexcept { return is_overloaded_ && is_open(); }

  /// Sends what can leave of the backlog, then of `message`, and keeps the rest. Only while open.
  /// Returns whether anything left.
  bool submit(outgoing&& message, buffer_pool& pool);

  /// Sends what can leave of the backlog. Returns whether anything did.
  bool push();
  /// Only while open.
  void flush_link() { link_->flush(); }

  /// Completes the sends that have left. Returns whether there were any.
  bool complete();

  /// Destroys the link, and fails every send that has not left.
  void close(const error& cause);

  /// Whether the sender has it on the list that `progress` looks at.
  bool listed = false;

 private:
  /// Returns whether the whole message has left.
  bool write(outgoing& message, std::size_t& spent);
  void finish(const outgoing& message);
  void update_injector() noexcept;
  void keep(outgoing&& message, buffer_pool& pool);
  void report(const outgoing& message, result<> status) const;

  peer_id peer_;
  std::size_t max_payload_ = 0;
  std::size_t largest_injected_ = 0;
  std::unique_ptr<link> link_;
  fifo<outgoing> backlog_;
  /// Sends that have left. Whoever pushed them may not be the driver, so may not touch a queue.
  std::vector<outgoing> finished_;
  result<> status_;
  /// The bytes in the backlog, and the cost of each message.
  std::size_t backlog_load_ = 0;
  bool is_overloaded_ = false;
};

}  // namespace odeon::fabric
