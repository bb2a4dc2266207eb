#pragma once

#include <cstddef>
#include <memory>
#include <optional>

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
  /// Once the link has taken it: how many of the link's loans must end before it is complete.
  std::uint64_t loans = 0;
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
  /// Whether the link has taken messages that `complete` has not dealt with, and whether it could
  /// deal with one now.
  [[nodiscard]] bool has_taken() const noexcept { return !taken_.empty(); }
  [[nodiscard]] bool has_completions() { return has_taken() && has_returned(taken_.front().loans); }

  void open(std::unique_ptr<link> opened, std::size_t max_payload,
            std::size_t max_message) noexcept;

  /// Sends two parts that fit one packet, if nothing stands in their way.
  [[nodiscard]] bool try_send_joined(tag label, bytes head, bytes body) {
    return link_ != nullptr && backlog_.empty() && link_->try_send_joined(label, head, body);
  }

  /// The same without a copy of `body`. Gives the number of the loan.
  [[nodiscard]] std::optional<std::uint64_t> try_lend(tag label, bytes head, bytes body) {
    if (link_ == nullptr || !backlog_.empty() || !link_->try_lend(label, head, body)) return {};
    return ++loans_;
  }
  /// Whether the link has done with the loans up to that number.
  [[nodiscard]] bool has_returned(std::uint64_t loan) {
    if (loan > returned_ && link_ != nullptr) returned_ = link_->returned();
    return loan <= returned_;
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

  /// Completes the sends that have left, in order, as their loans end. Returns whether there were
  /// any.
  bool complete();

  /// Destroys the link, and fails every send that is not complete.
  void close(const error& cause);

  /// Whether the sender has it on the list that `progress` looks at.
  bool listed = false;

 private:
  /// Returns whether the whole message has left.
  bool write(outgoing& message, std::size_t& spent);
  void finish(outgoing&& message);
  void update_injector() noexcept;
  void keep(outgoing&& message, buffer_pool& pool);
  void report(const outgoing& message, result<> status) const;

  peer_id peer_;
  std::size_t max_payload_ = 0;
  std::size_t largest_injected_ = 0;
  std::unique_ptr<link> link_;
  fifo<outgoing> backlog_;
  /// Sends that have left, and posts whose buffer is lent. Whoever pushed them may not be the
  /// driver, so may not touch a queue.
  fifo<outgoing> taken_;
  /// How many loans the link has taken, and how many are known to have ended.
  std::uint64_t loans_ = 0;
  std::uint64_t returned_ = 0;
  result<> status_;
  /// The bytes in the backlog, and the cost of each message.
  std::size_t backlog_load_ = 0;
  bool is_overloaded_ = false;
};

}  // namespace odeon::fabric
