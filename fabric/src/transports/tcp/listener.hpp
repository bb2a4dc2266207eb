#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "transports/epoll_set.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::tcp {

/// A listening socket in an epoll set. It leaves the set for a while when it cannot accept, since
/// it would stay readable and keep the driver awake. It belongs to the driver.
class listener {
 public:
  /// What the epoll set reports for it.
  static constexpr std::uint64_t key = 0;

  explicit listener(const shm::epoll_set& sockets) noexcept : sockets_{sockets} {}

  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(socket_); }

  result<> open(unique_fd socket) {
    result<> added = sockets_.add(socket.get(), key);
    if (added) socket_ = std::move(socket);
    return added;
  }

  void close() noexcept {
    if (socket_) sockets_.remove(socket_.get());
    socket_ = {};
    resumes_at_ = time_point::max();
  }

  /// Gives some callers to `adopt(named_socket)`, which returns a `result`. Returns whether there
  /// were any. `on_shortage` may be empty.
  template <class Adopt>
  bool accept(duration patience, const std::function<void(const error&)>& on_shortage,
              Adopt adopt) {
    bool any = false;
    for (int turn = 0; turn < accepts_in_a_turn; ++turn) {
      named_socket caller = accept_from(socket_, patience);
      if (caller.failure == EAGAIN) break;
      if (caller.failure == ECONNABORTED) continue;
      if (!caller.socket) {
        pause(system_failure("accept", caller.failure), on_shortage);
        break;
      }
      if (const auto adopted = adopt(std::move(caller)); !adopted) {
        pause(adopted.error(), on_shortage);
        break;
      }
      any = true;
    }
    return any;
  }

  /// When `resume` is next due, or `time_point::max()`.
  [[nodiscard]] time_point resumes_at() const noexcept { return resumes_at_; }

  void resume(time_point now) {
    if (now < resumes_at_) return;
    resumes_at_ = sockets_.add(socket_.get(), key) ? time_point::max() : now + pause_length;
  }

 private:
  /// So that a storm of callers does not starve those that are in.
  static constexpr int accepts_in_a_turn = 16;
  /// Nothing signals that there are descriptors again.
  static constexpr duration pause_length = std::chrono::milliseconds{20};

  void pause(const error& cause, const std::function<void(const error&)>& on_shortage) {
    sockets_.remove(socket_.get());
    resumes_at_ = real_clock{}.now() + pause_length;
    // Without a descriptor, `accept` fails even if nobody calls.
    if (on_shortage && has_caller(socket_)) on_shortage(cause);
  }

  const shm::epoll_set& sockets_;
  unique_fd socket_;
  time_point resumes_at_ = time_point::max();
};

}  // namespace odeon::fabric::tcp
