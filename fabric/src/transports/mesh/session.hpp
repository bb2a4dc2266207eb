#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "transports/epoll_set.hpp"
#include "transports/mesh/frame_reader.hpp"
#include "transports/mesh/handshake.hpp"
#include "transports/mesh/stream_log.hpp"
#include "transports/sleeper.hpp"

namespace odeon::fabric::mesh {

class session;

/// What a transport shares with its sessions. Any thread may use it, but for `room`.
struct commons {
  commons(endpoint_id own_id, const contact& own_listener, shm::epoll_set set, sleeper& bed,
          const endpoint_options& options);

  /// Asks the driver to give the session a time for its check.
  void watch(session& added);
  /// A greeting of that kind from this endpoint.
  [[nodiscard]] greeting greet(greeting_kind kind, endpoint_id to) const noexcept {
    return {.from = id, .to = to, .kind = kind, .listener = listener};
  }

  /// Something was sent, so an answer may come soon. A hint, which the driver clears.
  std::atomic<bool> has_written{false};
  /// Whether `newly_watched` has a member.
  std::atomic<bool> has_newly_watched{false};
  endpoint_id id;
  contact listener;
  /// The key of a session is its address.
  shm::epoll_set sockets;
  sleeper& driver;
  duration patience;
  duration reach_timeout;
  std::function<void(const error&)> on_shortage;
  buffer_pool pool;
  buffer room = pool.take(frame_reader::room_size);

  /// Guards `newly_watched`. No other lock is taken after it.
  odeon::detail::spin_lock lock;
  std::vector<session*> newly_watched;
};

/// The two streams with one peer, and the connection that carries them now. It belongs to the
/// driver, but for the calls marked "any thread".
class session final : frame_reader::confirmer {
 public:
  /// Any thread.
  session(commons& shared, peer_id peer, endpoint_id id, const contact& listener);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session() { end(); }

  // The streams, in session.cpp.

  /// As `link::try_send`, for a payload that goes on in `more`. Any thread.
  [[nodiscard]] bool try_send(const packet& piece, bytes more);
  /// As in `link`. Any thread.
  [[nodiscard]] bool try_lend(tag label, bytes head, bytes body);
  [[nodiscard]] std::uint64_t returned();
  /// Offers the socket what it has not taken yet. Returns whether it took any. Any thread.
  bool flush();
  /// Whether all that it took has been on the wire, and no loan is out. Any thread.
  [[nodiscard]] bool is_flushed();
  /// Stops using lent memory. If there was any, the stream has a gap and nothing more leaves.
  void end_loans() noexcept;

  /// Writes and reads once, or takes the next step in connecting. Returns whether anything moved.
  bool serve(packet_sink& sink);

  /// Ends our stream. Returns whether the peer is known to have all that came before.
  bool say_farewell();
  /// Tells the peer if it can, closes the connection, and dismisses the peer's calls from now on.
  void end() noexcept;

  // The connection, in session_connect.cpp.

  [[nodiscard]] bool is_open() const noexcept { return stage_ == stage::open; }

  /// Answers a call of the peer's, and goes on over that socket if it is the one to keep.
  void answer(unique_fd socket, const greeting& call, packet_sink& sink);

  /// Does what is due by now: it dials, sends a receipt, or loses a peer that is not reached.
  /// Returns when to call it again, or `time_point::max()` if the next `commons::watch` will say.
  time_point check(time_point now, packet_sink& sink);
  [[nodiscard]] bool has_ended() const noexcept { return stage_ == stage::ended; }

  /// Whether the transport has it on its list for checks.
  bool is_listed = false;

 private:
  enum class stage : std::uint8_t {
    waiting,     ///< The next check dials.
    connecting,  ///< The kernel is making our connection.
    calling,     ///< Our greeting has left, and the answer has not come.
    open,
    ended,
  };

  bool confirm(std::uint64_t received) override;
  bool read(packet_sink& sink);
  void send_receipt_if(bool is_due);
  // These need the lock.
  [[nodiscard]] bool has_room_for(std::size_t size) const noexcept;
  /// Returns the header, and notes that the peer will hear what we have.
  frame_header start_frame(frame_kind kind, const packet& piece) noexcept;
  void append_control(frame_kind kind);
  /// Returns how many bytes the socket took.
  std::size_t write(std::span<const bytes> parts) noexcept;
  bool write_unsent() noexcept;
  void ask_for_room(bool is_wanted) noexcept;
  void close_socket() noexcept;
  void ask_for_check();

  void dial(packet_sink& sink);
  /// Returns whether the call has ended, one way or the other.
  bool continue_call(packet_sink& sink);
  void take_answer(const greeting& words, packet_sink& sink);
  /// Has the epoll set report the socket, which is the session's from now on.
  bool adopt(unique_fd socket, stage next);
  void resume(const greeting& words, packet_sink& sink);
  /// The open connection has broken. It dials again, unless that cannot help.
  void take_break(packet_sink& sink);
  /// Closes the socket, and leaves it to a check to dial again: the next poll's, if `at_once`.
  void hang_up(bool at_once);
  void fail_call(int code, packet_sink& sink);
  void note_shortage(const error& cause);
  /// Returns whether it needs another check.
  bool check_open();
  void check_call(packet_sink& sink);
  /// The longest time between two checks.
  [[nodiscard]] duration longest_pause() const noexcept;
  void lose(errc code, std::string_view why, packet_sink& sink);

  [[nodiscard]] std::uint64_t key() const noexcept {
    return reinterpret_cast<std::uintptr_t>(this);
  }

  commons& commons_;
  const peer_id peer_;
  const endpoint_id id_;
  const contact listener_;
  frame_reader reader_;

  /// The number of the latest connection that either end is known to have welcomed.
  std::uint64_t generation_ = 0;
  greeting_reader answer_;
  bool was_open_ = false;
  /// The peer closed the last connection in good order.
  bool has_hung_up_ = false;
  /// How many connections in a row have broken with none of our data confirmed, and since when.
  unsigned fruitless_ = 0;
  time_point fruitless_since_{};
  std::uint64_t confirmed_at_break_ = 0;
  /// Why the way to the peer is blocked.
  result<> path_;
  /// The time of the next check, and the pause before it.
  time_point check_at_ = time_point::min();
  duration pause_{};
  /// Sums of pauses, so that time in which the driver did not poll does not count: since the last
  /// connection broke, since the way has been blocked, and since the kernel began to connect.
  duration silence_{};
  duration blocked_for_{};
  duration connecting_for_{};

  /// Hints for the driver, which change under the lock.
  std::atomic<bool> wants_room_{false};
  std::atomic<bool> is_watched_{false};
  /// The `received` of our latest frame or greeting.
  std::atomic<std::uint64_t> reported_{0};

  /// Guards what follows. Only the driver changes the first two, so it reads them without it.
  odeon::detail::spin_lock lock_;
  stage stage_ = stage::waiting;
  unique_fd socket_;
  stream_log log_;
  /// The position after our last frame that held data.
  std::uint64_t data_end_ = 0;
  /// The `errno` of a write that failed. The kernel tells that only once.
  int write_failure_ = 0;
  bool may_hold_unsent_ = false;
  bool has_said_farewell_ = false;
  bool has_gap_ = false;
};

}  // namespace odeon::fabric::mesh
