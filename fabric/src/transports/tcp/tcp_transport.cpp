#include "transports/tcp/tcp_transport.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <unordered_map>

#include "base/random.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"
#include "transports/tcp/connection.hpp"
#include "transports/tcp/listener.hpp"
#include "transports/tcp/peer_user.hpp"
#include "transports/tcp/poller.hpp"

namespace odeon::fabric::tcp {
namespace {

using namespace std::chrono_literals;

/// All connections read through one buffer, which stays in the cache.
constexpr std::size_t room_size = std::size_t{256} << 10;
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
    if (const auto gone = connections_.extract(id)) poller_.forget(gone.mapped());
  }

  [[nodiscard]] bool is_flushed() const noexcept override {
    const std::lock_guard guard{lock_};
    return poller_.note_flushed(
        std::ranges::all_of(connections_, [](auto& each) { return each.second.is_flushed(); }));
  }

  result<std::string> listen(std::string_view host_port) override {
    if (listener_.is_open())
      return error{errc::already_exists, "listen: this endpoint listens already"};
    result<named_socket> opened = listen_at(host_port);
    if (!opened) return opened.error();
    if (auto added = listener_.open(std::move(opened->socket)); !added) return added.error();
    return std::move(opened->address);
  }

  void stop_listening() override { listener_.close(); }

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
    return poller_.poll(
        commons_.has_written, [&](connection& each) { return each.read(*room_, sink); },
        [&] { return look(sink); }, [&] { return run_timers(sink); });
  }

  duration arm() override {
    if (checks_are_wanted()) schedule_checks(real_clock{}.now());
    return poller_.arm(
        std::min(listener_.resumes_at(), checks_are_wanted() ? check_at_ : time_point::max()));
  }

  void disarm(bool signalled) override { poller_.disarm(signalled); }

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
    poller_.warm_up();
    added.peer = sink.connect(*this, id, direction);
    return added.peer;
  }

  /// Gives a turn to each socket that is ready. If they are too many, epoll takes them in rotation.
  bool look(packet_sink& sink) {
    bool moved = false;
    std::array<epoll_event, 64> events;  // NOLINT(*-member-init): the kernel fills it.
    for (const epoll_event& ready : commons_.sockets.look(events)) {
      if (ready.data.u64 == listener::key) {
        moved |= listener_.accept(patience_, {}, [&](named_socket caller) {
          return adopt(std::move(caller), call::accepted, sink);
        });
        continue;
      }
      connection& source = *static_cast<connection*>(ready.data.ptr);
      if ((ready.events & EPOLLOUT) != 0) moved |= source.flush();
      if ((ready.events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0)
        moved |= poller_.note(source, source.read(*room_, sink));
    }
    return moved;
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
    if (listener_.resumes_at() == time_point::max() && !checks_are_wanted()) return false;
    const time_point now = real_clock{}.now();
    listener_.resume(now);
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

  poller<connection> poller_;
  commons commons_;
  std::uint64_t id_stream_;
  duration patience_;
  listener listener_{commons_.sockets};
  /// When the connections are next checked.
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
