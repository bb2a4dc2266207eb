#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/detail/biased_lock.hpp"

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

  /// Sends more of the packets that it has taken, if those would otherwise wait for the driver.
  virtual void flush() {}
};

/// Passes a message of one packet straight to a peer's link. It lasts until the endpoint forgets
/// that peer. Any thread may call it.
class injector {
 public:
  /// Returns false, having done nothing, if the link is not open, has a backlog or is full.
  [[nodiscard]] bool try_inject(tag label, bytes message) {
    const std::lock_guard guard{lock_};
    return message.size() < size_limit_ && clear_link_->try_send({label, message.size(), message});
  }

 protected:
  ~injector() = default;

  odeon::detail::biased_lock lock_;
  /// Each message below this size may go to the link. It is 0 while none may.
  std::size_t size_limit_ = 0;
  link* clear_link_ = nullptr;
};

}  // namespace odeon::fabric
