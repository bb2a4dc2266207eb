#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "messages/outbox.hpp"
#include "messages/peer_table.hpp"
#include "transports/sleeper.hpp"

namespace odeon::fabric {

/// The sending half of an endpoint: an outbox for each peer that was spoken to, and the list of
/// those with work left. It belongs to the driver, but for the calls marked "any thread".
class sender {
 public:
  sender(peer_table& peers, buffer_pool& pool, sleeper& driver, std::size_t max_message,
         std::size_t max_backlog) noexcept
      : peers_{peers},
        pool_{pool},
        driver_{driver},
        max_message_{max_message},
        max_backlog_{max_backlog} {}

  /// The fast path: true, if the whole message has left. Any thread.
  [[nodiscard]] bool try_post(peer_id peer, tag label, bytes message) {
    outbox* const box = find(peer);
    return box != nullptr && label != reserved_tag && box->try_inject(label, message);
  }

  /// The same, unless an earlier send has still to complete.
  [[nodiscard]] bool try_send(peer_id peer, tag label, bytes message) {
    return !has_work() && try_post(peer, label, message);
  }

  /// Accepts the message or says why not. For a post, any thread.
  result<> submit(peer_id peer, outgoing&& message);

  /// Posts one packet with the reserved tag to a known peer, whatever the limit. Any thread.
  result<> post_reserved(peer_id peer, buffer&& message);

  /// The same with no copy, if the link takes it now. Any thread.
  [[nodiscard]] bool try_post_reserved(peer_id peer, bytes head, bytes body) {
    outbox* const box = find(peer);
    if (box == nullptr) return false;
    const std::lock_guard guard{*box};
    return box->try_send_joined(reserved_tag, head, body);
  }

  /// The same, if the link also does without a copy of `body` for sending it again. Gives the
  /// number of that loan, which lasts until `has_returned` or `close`. Any thread.
  [[nodiscard]] std::optional<std::uint64_t> try_lend_reserved(peer_id peer, bytes head,
                                                               bytes body) {
    outbox* const box = find(peer);
    if (box == nullptr) return std::nullopt;
    const std::lock_guard guard{*box};
    return box->try_lend(reserved_tag, head, body);
  }
  [[nodiscard]] bool has_returned(peer_id peer, std::uint64_t loan) {
    outbox& box = outbox_of(peer);
    const std::lock_guard guard{box};
    return box.has_returned(loan);
  }

  [[nodiscard]] bool has_work() const noexcept {
    // A hint: the list itself is read under its lock, and `sleeper::enter` fences the last look.
    return listed_.load(std::memory_order_relaxed) != 0;
  }

  /// Pushes the backlogs and completes sends. Returns whether anything moved.
  bool progress();

  /// Sends more of what waits for that peer. Returns whether it had a backlog. Any thread.
  bool push_backlog(peer_id peer);

  /// A peer that `progress` found past the limit of its backlog, and that must be closed.
  [[nodiscard]] std::optional<peer_id> take_overloaded() noexcept {
    return std::exchange(overloaded_, std::nullopt);
  }
  [[nodiscard]] error overload() const;

  /// The last look before sleeping, with the transports armed: whether nothing can move.
  [[nodiscard]] bool is_stuck();

  /// Whether no backlog is left. Any thread.
  [[nodiscard]] bool is_flushed() const noexcept { return backlogs_.load() == 0; }

  /// Any thread.
  [[nodiscard]] bool has_backlog(peer_id peer) {
    outbox* const box = is_flushed() ? nullptr : find(peer);
    if (box == nullptr) return false;
    const std::lock_guard guard{*box};
    return box->has_backlog();
  }

  /// Any thread.
  outbox& outbox_of(peer_id peer);

  /// Fails the peer's sends, now and from now on.
  void close(peer_id peer, const error& cause);
  void close_all(const error& cause);
  /// Follows `close`.
  void forget(peer_id peer);

 private:
  [[nodiscard]] outbox* find(peer_id peer) noexcept {
    // Partner: the release in `outbox_of`.
    return peers_.has_record(peer) ? peers_[peer].out.load(std::memory_order_acquire) : nullptr;
  }

  /// A failure is the bare cause.
  result<> enqueue(peer_id peer, outgoing&& message);
  result<> open(peer_id peer, outbox& box);
  void close(outbox& box, const error& cause);
  void count_backlog(bool had_one, const outbox& box) noexcept;
  void adopt_newly_listed();

  peer_table& peers_;
  buffer_pool& pool_;
  sleeper& driver_;
  std::size_t max_message_;
  std::size_t max_backlog_;
  /// Failed once all are closed.
  result<> status_;

  /// How many outboxes are in `newly_listed_` and `busy_`, and how many have a backlog.
  std::atomic<std::size_t> listed_{0};
  std::atomic<std::size_t> backlogs_{0};
  std::vector<outbox*> busy_;
  std::optional<peer_id> overloaded_;

  /// Guards what follows. It is taken after an outbox's lock, never before.
  odeon::detail::spin_lock lock_;
  std::vector<outbox*> newly_listed_;
  std::vector<std::unique_ptr<outbox>> outboxes_;
};

}  // namespace odeon::fabric
