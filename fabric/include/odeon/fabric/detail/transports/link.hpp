#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/detail/transports/cell_writer.hpp"

namespace odeon::fabric {

/// A piece of a message. The pieces of one message follow each other with nothing in between.
struct packet {
  tag label = 0;
  std::uint64_t remaining = 0;  ///< From the start of `payload` to the end of the message.
  bytes payload;
};

/// The way to one peer. Any thread may call it, one at a time. Only the driver destroys it, which
/// it does before the transport.
class link {
 public:
  virtual ~link() = default;

  /// Copies the packet and returns true, or returns false to be asked again. A broken link may do
  /// either, and its transport then reports the loss.
  [[nodiscard]] virtual bool try_send(const packet& piece) = 0;

  /// The same for a long message of one packet, in two parts. A link may always refuse it.
  [[nodiscard]] virtual bool try_send_joined(tag /*label*/, bytes /*head*/, bytes /*body*/) {
    return false;
  }

  /// Takes a whole message of any size, of which it copies only `head`. It may read `body` until
  /// `returned` counts this loan, or the link is destroyed. A link may always refuse it.
  [[nodiscard]] virtual bool try_lend(tag /*label*/, bytes /*head*/, bytes /*body*/) {
    return false;
  }
  /// How many loans have ended, which they do in order. It grows only in the transport's `poll`.
  [[nodiscard]] virtual std::uint64_t returned() { return 0; }

  /// Sends more of the packets that it has taken, if those would otherwise wait for the driver.
  virtual void flush() {}

  /// Null, unless it is a shared ring. Whoever commits a cell there calls `announce` next.
  [[nodiscard]] virtual shm::cell_writer* cells() noexcept { return nullptr; }
  virtual void announce() {}
};

/// Passes a message of one packet straight to a peer's link. It lasts until the endpoint forgets
/// that peer. Any thread may call it.
class injector {
 public:
  void lock() noexcept { lock_.lock(); }
  void unlock() noexcept { lock_.unlock(); }

  /// Returns false, having done nothing, if the link is not open, has a backlog or is full.
  [[gnu::always_inline]] [[nodiscard]] bool try_inject(tag label, bytes message) {
    constexpr std::size_t word = 8;
    const std::size_t size = message.size();
    lock_.lock();
    const std::lock_guard guard{lock_, std::adopt_lock};
    shm::cell* const next =
        size >= word && size <= shm::cell::first_line_bytes ? reserve() : nullptr;
    if (next == nullptr) return size < size_limit_ && clear_link_->try_send({label, size, message});
    // Word by word, as it was just written. A wider load would wait for those stores to finish.
    for (std::size_t at = 0; at + word < size; at += word) {
      std::memcpy(&next->data[at], &message[at], word);
      std::atomic_signal_fence(std::memory_order_release);
    }
    std::memcpy(&next->data[size - word], &message[size - word], word);
    commit(*next, label, size);
    return true;
  }

  /// As `try_inject`, for a message in two parts.
  [[nodiscard]] bool try_inject_joined(tag label, bytes head, bytes body) {
    const std::lock_guard guard{lock_};
    return head.size() + body.size() < size_limit_ &&
           clear_link_->try_send_joined(label, head, body);
  }

  /// These two need the lock. The first gives null unless the link is a shared ring with room.
  [[nodiscard]] shm::cell* reserve() const noexcept {
    return cells_ != nullptr && cells_->has_free_cell() ? &cells_->next_cell() : nullptr;
  }
  void commit(shm::cell& reserved, tag label, std::size_t size) {
    cells_->commit(reserved, label, static_cast<std::uint32_t>(size));
    clear_link_->announce();
  }

 protected:
  ~injector() = default;

  odeon::detail::biased_lock lock_;
  /// Null while no message may go to the link.
  shm::cell_writer* cells_ = nullptr;
  /// Each message below this size may go to the link. It is 0 while none may.
  std::size_t size_limit_ = 0;
  link* clear_link_ = nullptr;
};

}  // namespace odeon::fabric
