#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "transports/epoll_set.hpp"
#include "transports/sleeper.hpp"
#include "transports/tcp/sockets.hpp"
#include "transports/tcp/stream_reader.hpp"

namespace odeon::fabric::tcp {

/// What a transport shares with its connections. Any thread may use it.
struct commons {
  /// The key of a connection is its address.
  shm::epoll_set sockets;
  sleeper& driver;
  /// Something was sent, so an answer may come soon. A hint, which the driver clears.
  std::atomic<bool> has_written{false};
  /// Some connection has bytes that are not known to have arrived.
  std::atomic<bool> needs_checks{false};
};

/// One socket, and so one peer. It belongs to the driver, but for the calls marked "any thread".
class connection {
 public:
  /// A peer is lost after this many checks in a row without an answer.
  static constexpr int checks_in_patience = 4;

  connection(commons& shared, named_socket opened) noexcept;
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() { close(); }

  /// Joins the epoll set.
  result<> enlist();

  [[nodiscard]] const std::string& origin() const noexcept { return origin_; }
  [[nodiscard]] const unique_fd& socket() const noexcept { return socket_; }
  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(socket_); }

  /// As `link::try_send`, for a payload that goes on in `more`. Any thread.
  [[nodiscard]] bool try_send(const packet& piece, bytes more);
  /// Offers the socket what it did not take before. Returns whether it took any. Any thread.
  bool flush();
  /// Whether all that it took has been on the wire. Any thread.
  [[nodiscard]] bool is_flushed();

  /// Reads once, through `room`, and closes if the peer is lost. Returns whether anything came.
  bool read(std::span<std::byte> room, packet_sink& sink);

  /// Whether it has read anything since the last call, or could read now.
  [[nodiscard]] bool has_heard() noexcept;

  /// Loses a peer whose host has stopped answering. It is due every `interval`.
  void check(duration interval, packet_sink& sink);

  /// What the socket takes now still reaches the peer.
  void close() noexcept;

  peer_id peer = any_peer;

 private:
  [[nodiscard]] std::uint64_t key() const noexcept {
    return reinterpret_cast<std::uintptr_t>(this);
  }
  void lose(int code, packet_sink& sink);
  // These need the lock.
  /// Returns how many bytes the socket took.
  std::size_t write(std::span<const bytes> parts) noexcept;
  bool write_kept() noexcept;

  commons& commons_;
  const std::string origin_;
  stream_reader reader_;
  int unanswered_checks_ = 0;
  bool has_read_ = false;

  /// Guards what follows, but the driver reads the socket without it.
  odeon::detail::spin_lock lock_;
  unique_fd socket_;
  /// The `errno` that broke it. The kernel tells that only once.
  int failure_;
  bool has_begun_ = false;
  bool has_connected_ = false;
  bool may_hold_unsent_ = false;
  bool needs_check_ = false;
  /// The next packet continues a message.
  bool is_within_message_ = false;
  /// What was taken, and found no room in the socket. The epoll set then reports room.
  std::vector<std::byte> kept_;
};

}  // namespace odeon::fabric::tcp
