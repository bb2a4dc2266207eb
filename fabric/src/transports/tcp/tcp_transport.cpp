#include "transports/tcp/tcp_transport.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <unordered_map>

#include "base/random.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"
#include "transports/look_timer.hpp"
#include "transports/tcp/connection.hpp"
#include "transports/tcp/hot_set.hpp"
#include "transports/tcp/peer_user.hpp"

namespace odeon::fabric::tcp {
namespace {

using namespace std::chrono_literals;

/// All connections read through one buffer, which stays in the cache.
constexpr std::size_t room_size = std::size_t{256} << 10;
constexpr std::uint64_t listener_key = 0;
/// So that a storm of callers does not starve those that are in.
constexpr int accepts_in_a_turn = 16;
/// While the hot connections are read directly, the others wait for at most this many polls.
constexpr std::uint32_t polls_between_looks = 16;
/// Nothing signals that there are descriptors again, or that the kernel has sent what it held.
constexpr duration accept_pause = 20ms;
constexpr duration flush_pause = 1ms;
constexpr duration shortest_interval = 50ms;
constexpr duration longest_interval = 24h;

class tcp_link final : public link {
 public:
  explicit tcp_link(connection& to) noexcept : to_{to} {}

  bool try_send(const packet& piece) override { return to_.try_send(piece, {}); }
  bool try_send_joined(tag label, bytes head, bytes body) override {
    return to_.try_send({label, head.size() + body.size(), head}, body);
  }
  void flush() override { to_.flush(); }

 private:
  connection& to_;
};

class tcp_transport final : public transport, connection_manager {
 public:
  tcp_transport(shm::epoll_set sockets, std::uint64_t seed, duration patience, sleeper& driver)
      : commons_{std::move(sockets), driver}, id_stream_{seed}, patience_{patience} {}

  [[nodiscard]] std::string_view name() const noexcept override { return "tcp"; }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return largest_packet; }
  [[nodiscard]] int descriptor() const noexcept override { return commons_.sockets.descriptor(); }
  [[nodiscard]] connection_manager* connections() noexcept override { return this; }

  std::optional<route> route_to(endpoint_id id, bytes /*contact*/) override {
    return find(id) != nullptr ? std::optional<route>{0} : std::nullopt;
  }

  result<std::unique_ptr<link>> open(peer_id /*peer*/, endpoint_id id, route /*way*/) override {
    return std::unique_ptr<link>{std::make_unique<tcp_link>(*find(id))};
  }

  void drop(endpoint_id id) override {
    if (connection* const known = find(id)) known->close();
  }

  void forget(endpoint_id id) override {
    const std::lock_guard guard{lock_};
    if (const auto gone = connections_.extract(id)) hot_.remove(gone.mapped());
  }

  [[nodiscard]] bool is_flushed() const noexcept override {
    const std::lock_guard guard{lock_};
    const bool is_flushed =
        std::ranges::all_of(connections_, [](auto& each) { return each.second.is_flushed(); });
    if (!is_flushed) is_flush_awaited_ = true;
    return is_flushed;
  }

  result<std::string> listen(std::string_view host_port) override {
    if (listener_) return error{errc::already_exists, "listen: this endpoint listens already"};
    result<named_socket> opened = listen_at(host_port);
    if (!opened) return opened.error();
    if (auto added = commons_.sockets.add(opened->socket.get(), listener_key); !added)
      return added.error();
    listener_ = std::move(opened->socket);
    return std::move(opened->address);
  }

  void stop_listening() override {
    if (listener_) commons_.sockets.remove(listener_.get());
    listener_ = {};
    accept_at_ = time_point::max();
  }

  result<peer_id> dial(std::string_view host_port, packet_sink& sink) override {
    result<named_socket> opened = connect_to(host_port, patience_);
    if (!opened) return opened.error();
    return adopt(std::move(*opened), call::dialled, sink);
  }

  [[nodiscard]] std::string origin_of(endpoint_id id) const override { return find(id)->origin(); }
  result<> check_same_user(endpoint_id id) const override {
    return tcp::check_same_user(find(id)->socket());
  }
  [[nodiscard]] bool has_heard(endpoint_id id) override { return find(id)->has_heard(); }

  bool poll(packet_sink& sink) override {
    const bool is_timed = timer_.count();
    // Partner: `connection::try_send`.
    if (!is_timed && warm_polls_ == 0 && !commons_.has_written.load(std::memory_order_relaxed))
      return false;
    return poll_sockets(is_timed && timer_.is_due(), sink);
  }

  duration arm() override {
    const duration safe = is_flush_awaited_.exchange(false) ? flush_pause : duration::max();
    if (accept_at_ == time_point::max() && !checks_are_wanted()) return safe;
    const time_point now = real_clock{}.now();
    schedule_checks(now);
    return std::clamp(std::min(accept_at_, check_at_) - now, duration::zero(), safe);
  }

  void disarm(bool signalled) override {
    if (signalled) {
      is_signalled_ = true;
      warm_polls_ = std::max(warm_polls_, 1U);
    } else {
      timer_.expire();
    }
  }

 private:
  [[nodiscard]] connection* find(endpoint_id id) const {
    const std::lock_guard guard{lock_};
    const auto found = connections_.find(id);
    return found == connections_.end() ? nullptr : &found->second;
  }

  result<peer_id> adopt(named_socket opened, call direction, packet_sink& sink) {
    if (!room_) room_ = std::make_unique_for_overwrite<std::array<std::byte, room_size>>();
    const endpoint_id id = odeon::detail::split_mix(id_stream_);
    std::unique_lock guard{lock_};
    connection& added = connections_.try_emplace(id, commons_, std::move(opened)).first->second;
    if (auto enlisted = added.enlist(); !enlisted) {
      connections_.erase(id);
      return enlisted.error();
    }
    guard.unlock();
    warm_polls_ = hot_set::warm_polls;
    added.peer = sink.connect(*this, id, direction);
    return added.peer;
  }

  /// Out of line, so that an idle poll saves no registers.
  [[gnu::noinline]] bool poll_sockets(bool is_due, packet_sink& sink) {
    if (commons_.has_written.load(std::memory_order_relaxed)) {
      // A write that this hides has only just been seen.
      commons_.has_written.store(false, std::memory_order_relaxed);
      warm_polls_ = hot_set::warm_polls;
    }
    if (warm_polls_ == 0 && !is_due) return false;
    if (warm_polls_ != 0) --warm_polls_;
    hot_.age();

    bool moved = false;
    bool must_look = is_due || !hot_.is_enough() || ++polls_since_look_ >= polls_between_looks;
    if (!must_look) {
      for (const hot_set::member& each : hot_.members())
        if (each.source != nullptr) moved |= read(*each.source, sink);
      must_look = is_signalled_ && !moved;
    }
    if (must_look) moved |= look(sink);
    if (is_due) moved |= run_timers(sink);
    if (moved) warm_polls_ = hot_set::warm_polls;
    return moved;
  }

  bool read(connection& source, packet_sink& sink) {
    const bool moved = source.read(*room_, sink);
    if (!source.is_open()) {
      hot_.remove(source);
    } else if (moved) {
      hot_.note(source);
    }
    return moved;
  }

  /// Gives a turn to each socket that is ready. If they are too many, epoll takes them in rotation.
  bool look(packet_sink& sink) {
    is_signalled_ = false;
    polls_since_look_ = 0;
    bool moved = false;
    std::array<epoll_event, 64> events;  // NOLINT(*-member-init): the kernel fills it.
    for (const epoll_event& ready : commons_.sockets.look(events)) {
      if (ready.data.u64 == listener_key) {
        moved |= accept_callers(sink);
        continue;
      }
      connection& source = *static_cast<connection*>(ready.data.ptr);
      if ((ready.events & EPOLLOUT) != 0) moved |= source.flush();
      if ((ready.events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0) moved |= read(source, sink);
    }
    return moved;
  }

  bool accept_callers(packet_sink& sink) {
    bool any = false;
    for (int turn = 0; turn < accepts_in_a_turn; ++turn) {
      named_socket caller = accept_from(listener_, patience_);
      if (caller.failure == EAGAIN) break;
      if (caller.failure == ECONNABORTED) continue;
      if (!caller.socket || !adopt(std::move(caller), call::accepted, sink)) {
        // The listener stays readable, and would keep the driver awake.
        commons_.sockets.remove(listener_.get());
        accept_at_ = real_clock{}.now() + accept_pause;
        break;
      }
      any = true;
    }
    return any;
  }

  [[nodiscard]] bool checks_are_wanted() const noexcept {
    return patience_ != duration::max() && commons_.needs_checks.load();
  }

  [[nodiscard]] duration check_interval() const noexcept {
    return std::clamp(patience_ / connection::checks_in_patience, shortest_interval,
                      longest_interval);
  }

  void schedule_checks(time_point now) noexcept {
    if (check_at_ == time_point::max() && checks_are_wanted()) check_at_ = now + check_interval();
  }

  /// Returns whether a peer was lost.
  bool run_timers(packet_sink& sink) {
    if (accept_at_ == time_point::max() && !checks_are_wanted()) return false;
    const time_point now = real_clock{}.now();
    if (now >= accept_at_) {
      const bool is_back = static_cast<bool>(commons_.sockets.add(listener_.get(), listener_key));
      accept_at_ = is_back ? time_point::max() : now + accept_pause;
    }
    bool has_lost = false;
    if (now >= check_at_) {
      check_at_ = time_point::max();
      commons_.needs_checks = false;
      for (auto& [id, each] : connections_) {
        if (!each.is_open()) continue;
        each.check(check_interval(), sink);
        has_lost |= !each.is_open();
      }
    }
    schedule_checks(now);
    return has_lost;
  }

  shm::look_timer timer_;
  /// Until it runs out, every poll asks the kernel.
  std::uint32_t warm_polls_ = 0;
  commons commons_;
  hot_set hot_;
  std::uint32_t polls_since_look_ = 0;
  /// The last sleep ended for a socket, and epoll has not been asked since.
  bool is_signalled_ = false;
  mutable std::atomic<bool> is_flush_awaited_{false};
  std::uint64_t id_stream_;
  duration patience_;
  unique_fd listener_;
  /// When the listener rejoins the epoll set, and when the connections are next checked.
  time_point accept_at_ = time_point::max();
  time_point check_at_ = time_point::max();
  std::unique_ptr<std::array<std::byte, room_size>> room_;

  /// Only the driver changes the table, so it reads it without this lock. A connection stays until
  /// it is forgotten.
  mutable std::mutex lock_;
  mutable std::unordered_map<endpoint_id, connection> connections_;
};

}  // namespace

result<std::unique_ptr<transport>> open_transport(duration patience, sleeper& driver) {
  auto sockets = shm::epoll_set::open();
  if (!sockets) return sockets.error();
  const result<std::uint64_t> seed = random_word();
  if (!seed) return seed.error();
  return std::unique_ptr<transport>{
      std::make_unique<tcp_transport>(std::move(*sockets), *seed, patience, driver)};
}

}  // namespace odeon::fabric::tcp
