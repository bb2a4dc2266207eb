// How a session gets a connection, and finds that it cannot.

#include <algorithm>
#include <mutex>
#include <string>

#include "transports/mesh/session.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::mesh {
namespace {

using namespace std::chrono_literals;

/// The pauses between the checks of a session without a connection double from the first.
constexpr duration first_pause = 1ms;
constexpr duration least_longest_pause = 10ms;
constexpr duration most_longest_pause = 100ms;
/// The kernel would repeat an unanswered call ever more rarely.
constexpr duration longest_connecting = 3s;
/// The part of the reach timeout for which a host must be silent before that counts.
constexpr int quiet_share = 8;
/// After this many connections in a row that have carried nothing, the next waits for a check.
constexpr unsigned most_hasty_calls = 16;

}  // namespace

void session::dial(packet_sink& sink) {
  const std::string address = address_of(listener_).text();
  result<tcp::named_socket> call = id_ == commons_.id
                                       ? tcp::connect_to_itself(address_of(commons_.listener))
                                       : tcp::connect_to(address, commons_.reach_timeout);
  if (!call) return note_shortage(call.error());
  if (call->failure != 0) return fail_call(call->failure, sink);
  if (!adopt(std::move(call->socket), stage::connecting)) return;
  answer_ = {};
  connecting_for_ = {};
  continue_call(sink);
  if (stage_ == stage::connecting) commons_.sockets.report_room(socket_.get(), key(), true);
}

bool session::adopt(unique_fd socket, stage next) {
  if (const result<> added = commons_.sockets.add(socket.get(), key()); !added) {
    note_shortage(added.error());
    return false;
  }
  const std::lock_guard guard{lock_};
  close_socket();
  socket_ = std::move(socket);
  stage_ = next;
  return true;
}

bool session::continue_call(packet_sink& sink) {
  int code = 0;
  if (stage_ == stage::connecting) {
    greeting call = commons_.greet(was_open_ ? greeting_kind::recall : greeting_kind::call, id_);
    call.generation = generation_ + 1;
    call.received = reader_.received();
    code = send_greeting(socket_, call);
    if (code == 0) {
      tcp::lift_time_limit(socket_);
      commons_.sockets.report_room(socket_.get(), key(), false);
      const std::lock_guard guard{lock_};
      stage_ = stage::calling;
    }
  } else if (code = answer_.read(socket_, commons_.id); code == 0) {
    take_answer(answer_.words(), sink);
  }
  if (code != 0 && code != EAGAIN) fail_call(code, sink);
  return code != EAGAIN;
}

void session::take_answer(const greeting& words, packet_sink& sink) {
  if (words.from != id_) return fail_call(EPROTO, sink);
  // A socket that is connected to itself gives our own call back.
  if (words.kind == greeting_kind::welcome || id_ == commons_.id) return resume(words, sink);
  if (words.kind == greeting_kind::dismissal) return lose(errc::peer_lost, "it has gone", sink);
  if (words.kind != greeting_kind::refusal) return fail_call(EPROTO, sink);
  path_ = {};
  // Either the peer's own call is on its way, or we never got its welcome to an earlier one.
  const bool is_behind = words.generation > generation_;
  generation_ = std::max(generation_, words.generation);
  hang_up(is_behind);
}

void session::answer(unique_fd socket, const greeting& call, packet_sink& sink) {
  greeting reply = commons_.greet(greeting_kind::welcome, id_);
  reply.generation = call.generation;
  reply.received = reader_.received();
  if (has_ended() || has_gap_) {
    reply.kind = greeting_kind::dismissal;
  } else if (call.generation <= generation_ || (stage_ == stage::calling && commons_.id < id_)) {
    // Of two calls that cross, that of the lower id is kept.
    reply.kind = greeting_kind::refusal;
    reply.generation = generation_;
  }
  if (send_greeting(socket, reply) == 0 && reply.kind == greeting_kind::welcome &&
      adopt(std::move(socket), stage::calling))
    resume(call, sink);
}

void session::resume(const greeting& words, packet_sink& sink) {
  generation_ = words.generation;
  was_open_ = true;
  has_hung_up_ = false;
  path_ = {};
  silence_ = blocked_for_ = {};
  std::unique_lock guard{lock_};
  if (has_gap_ || !log_.rewind(words.received)) {
    guard.unlock();
    return lose(errc::malformed, "it asked for bytes that are not in its stream", sink);
  }
  reported_.store(reader_.received(), std::memory_order_relaxed);
  stage_ = stage::open;
  ask_for_check();
  write_unsent();
}

void session::take_break(packet_sink& sink) {
  std::unique_lock guard{lock_};
  const int code = write_failure_ != 0 ? write_failure_ : reader_.failure();
  const bool is_faulty = write_failure_ == EFAULT || reader_.failure() == EFAULT;
  // A write finds a broken pipe only after an orderly close.
  has_hung_up_ = reader_.failure() == 0 && (write_failure_ == 0 || write_failure_ == EPIPE);
  const bool has_moved = std::exchange(confirmed_at_break_, log_.confirmed()) != log_.confirmed() ||
                         log_.confirmed() >= data_end_;
  guard.unlock();
  if (is_faulty)
    return lose(errc::invalid_argument,
                "memory that a message or a put borrows is gone, or cannot be used", sink);
  const time_point now = real_clock{}.now();
  fruitless_ = has_moved ? 0 : fruitless_ + 1;
  if (fruitless_ <= 1) fruitless_since_ = now;
  if (fruitless_ > most_hasty_calls && now - fruitless_since_ >= commons_.reach_timeout)
    return lose(
        errc::peer_lost,
        std::string{"each connection breaks before it carries anything: "} +
            tcp::path_failure(address_of(listener_).text(), code != 0 ? code : EPIPE).what(),
        sink);
  hang_up(fruitless_ <= most_hasty_calls);
}

void session::hang_up(bool at_once) {
  const std::lock_guard guard{lock_};
  close_socket();
  stage_ = stage::waiting;
  if (at_once) {
    check_at_ = time_point::min();
    pause_ = {};
    is_watched_.store(false, std::memory_order_relaxed);
  }
  ask_for_check();
}

void session::fail_call(int code, packet_sink& sink) {
  // A refusal alone may be a firewall's, and a hang-up alone may be for a new connection.
  if (code == ECONNREFUSED && has_hung_up_) return lose(errc::peer_lost, "it has gone", sink);
  path_ = tcp::path_failure(address_of(listener_).text(), code);
  hang_up(false);
}

void session::note_shortage(const error& cause) {
  if (commons_.on_shortage) commons_.on_shortage(cause);
  path_ = cause;
}

duration session::longest_pause() const noexcept {
  return std::clamp(commons_.reach_timeout / quiet_share, least_longest_pause, most_longest_pause);
}

time_point session::check(time_point now, packet_sink& sink) {
  if (has_ended()) return time_point::max();
  // One that was not watched has its first check a pause from now.
  if (check_at_ == time_point::max()) check_at_ = now + pause_;
  if (now < check_at_) return check_at_;

  if (stage_ != stage::open) {
    check_call(sink);
    if (has_ended()) return time_point::max();
  } else if (!check_open()) {
    return check_at_ = time_point::max();
  }
  blocked_for_ = path_ ? duration::zero() : blocked_for_ + pause_;
  if (!path_ && blocked_for_ >= commons_.reach_timeout) {
    lose(path_.error().code(),
         std::string{"the connection broke or never opened: "} + path_.error().what(), sink);
  } else if (stage_ != stage::open && silence_ >= commons_.patience) {
    lose(errc::peer_lost, "the connection broke or never opened, and it does not answer", sink);
  } else if (stage_ == stage::waiting) {
    dial(sink);
  }
  pause_ = is_open() ? longest_pause() : std::clamp(2 * pause_, first_pause, longest_pause());
  return check_at_ = has_ended() ? time_point::max() : now + pause_;
}

bool session::check_open() {
  // It frees the peer's log, and is the only receipt for the end of a burst.
  send_receipt_if(reader_.data_end() > reported_.load(std::memory_order_relaxed));
  const std::lock_guard guard{lock_};
  const tcp::delivery state = tcp::delivery_of(socket_.get(), commons_.reach_timeout / quiet_share);
  path_ = {};
  if (state == tcp::delivery::unanswered)
    path_ = tcp::path_failure(address_of(listener_).text(), ETIMEDOUT);
  if (state != tcp::delivery::done || log_.unsent() != 0) return true;
  blocked_for_ = {};
  pause_ = longest_pause();
  is_watched_.store(false, std::memory_order_relaxed);
  return false;
}

void session::check_call(packet_sink& sink) {
  silence_ += pause_;
  if (stage_ == stage::waiting) return;
  if (const int code = stage_ == stage::connecting ? tcp::take_error(socket_) : 0; code != 0)
    return fail_call(code, sink);
  // A kernel accepts connections and acknowledges bytes without its process. So a peer that only
  // does not poll leaves the way open.
  if (stage_ == stage::calling &&
      tcp::delivery_of(socket_.get(), commons_.reach_timeout / quiet_share) !=
          tcp::delivery::unanswered) {
    path_ = {};
    return;
  }
  if (path_) path_ = tcp::path_failure(address_of(listener_).text(), ETIMEDOUT);
  connecting_for_ += pause_;
  if (stage_ == stage::connecting && connecting_for_ >= longest_connecting) hang_up(false);
}

void session::lose(errc code, std::string_view why, packet_sink& sink) {
  sink.lose(peer_, code, why);
  end();
}

}  // namespace odeon::fabric::mesh
