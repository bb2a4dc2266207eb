#include "transports/mesh/mesh_transport.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "transports/mesh/session.hpp"
#include "transports/name_list.hpp"
#include "transports/tcp/interfaces.hpp"
#include "transports/tcp/listener.hpp"
#include "transports/tcp/poller.hpp"

namespace odeon::fabric::mesh {
namespace {

using namespace std::chrono_literals;

/// How long closing waits for receipts: many round trips, after which what `is_flushed` counted
/// lies in the socket of a peer that is not polling.
constexpr duration linger = 100ms;
constexpr duration linger_step = 100us;
/// Callers that have not greeted yet. One more ends the oldest, which dials again if it is a peer.
constexpr std::size_t most_callers = 256;

class mesh_link final : public link {
 public:
  explicit mesh_link(session& to) noexcept : to_{to} {}
  mesh_link(const mesh_link&) = delete;
  mesh_link& operator=(const mesh_link&) = delete;
  ~mesh_link() override { to_.end_loans(); }

  bool try_send(const packet& piece) override { return to_.try_send(piece, {}); }
  bool try_send_joined(tag label, bytes head, bytes body) override {
    return to_.try_send({label, head.size() + body.size(), head}, body);
  }
  bool try_lend(tag label, bytes head, bytes body) override {
    return to_.try_lend(label, head, body);
  }
  std::uint64_t returned() override { return to_.returned(); }
  void flush() override { to_.flush(); }

 private:
  session& to_;
};

/// Stands for an endpoint that has closed.
class closed_sink final : public packet_sink {
  std::optional<peer_id> introduce(transport& /*via*/, endpoint_id /*id*/,
                                   bytes /*contact*/) override {
    return std::nullopt;
  }
  peer_id connect(transport& /*via*/, endpoint_id /*id*/, call /*direction*/) override {
    return any_peer;
  }
  bool foresee(peer_id /*from*/, tag /*label*/, std::uint64_t /*size*/) override { return true; }
  bool deliver(peer_id /*from*/, const packet& /*piece*/) override { return true; }
  bool deliver_unreliable(peer_id /*from*/, tag /*label*/, buffer&& /*message*/) override {
    return true;
  }
  void lose(peer_id /*peer*/, errc /*code*/, std::string_view /*why*/) override {}
  void transferred(void* /*token*/, bool /*has_succeeded*/) override {}
};

class mesh_transport final : public transport {
 public:
  mesh_transport(endpoint_id id, const mesh::contact& own, shm::epoll_set sockets, sleeper& driver,
                 const endpoint_options& options)
      : commons_{id, own, std::move(sockets), driver, options} {}
  mesh_transport(const mesh_transport&) = delete;
  mesh_transport& operator=(const mesh_transport&) = delete;

  ~mesh_transport() override {
    closed_sink nobody;
    const time_point deadline = real_clock{}.now() + linger;
    while (!say_farewell() && real_clock{}.now() < deadline) {
      const bool moved = look(nobody);
      if (!run_checks(nobody) && !moved) std::this_thread::sleep_for(linger_step);
    }
    // First, so that a peer that sees a session end finds nobody to call.
    listener_.close();
  }

  result<> listen(unique_fd socket) { return listener_.open(std::move(socket)); }

  [[nodiscard]] std::string_view name() const noexcept override { return "tcp"; }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return largest_packet; }
  [[nodiscard]] int descriptor() const noexcept override { return commons_.sockets.descriptor(); }
  [[nodiscard]] bytes contact() const noexcept override {
    return std::as_bytes(std::span{&commons_.listener, 1});
  }

  std::optional<route> route_to(endpoint_id /*id*/, bytes encoded) override {
    if (!parse_contact(encoded)) return std::nullopt;
    const std::lock_guard guard{lock_};
    return contacts_.add(encoded);
  }

  void release(route way) override {
    const std::lock_guard guard{lock_};
    contacts_.remove(way);
  }

  result<std::unique_ptr<link>> open(peer_id peer, endpoint_id id, route way) override {
    const std::lock_guard guard{lock_};
    const mesh::contact there = parse_contact(contacts_[way]).value_or(mesh::contact{});
    session& with = sessions_.try_emplace(id, commons_, peer, id, there).first->second;
    return std::unique_ptr<link>{std::make_unique<mesh_link>(with)};
  }

  void drop(endpoint_id id) override {
    // Without a session, the endpoint refuses the peer's first packet, which ends the one it makes.
    if (session* const known = find(id)) known->end();
  }

  void forget(endpoint_id id) override {
    const session* const known = find(id);
    if (known == nullptr) return;
    list_newly_watched();
    std::erase(watched_, known);
    poller_.forget(*known);
    const std::lock_guard guard{lock_};
    sessions_.erase(id);
  }

  [[nodiscard]] bool is_flushed() const noexcept override {
    const std::lock_guard guard{lock_};
    return poller_.note_flushed(
        std::ranges::all_of(sessions_, [](auto& each) { return each.second.is_flushed(); }));
  }

  bool poll(packet_sink& sink) override {
    // Partner: `commons::watch`. `arm` looks again before a sleep.
    if (commons_.has_newly_watched.load(std::memory_order_relaxed)) [[unlikely]]
      poller_.expire();
    return poller_.poll(
        commons_.has_written, [&](session& each) { return each.serve(sink); },
        [&] { return look(sink); }, [&] { return run_checks(sink); });
  }

  duration arm() override {
    if (commons_.has_newly_watched.load()) return duration::zero();
    return poller_.arm(std::min(check_at_, listener_.resumes_at()));
  }

  void disarm(bool signalled) override { poller_.disarm(signalled); }

 private:
  /// A connection that was accepted, until its greeting has come.
  struct caller {
    unique_fd socket;
    greeting_reader call;
  };

  /// A session's key is its address, which is even.
  static std::uint64_t key_of(const caller& each) noexcept {
    return 2 * static_cast<std::uint64_t>(each.socket.get()) + 1;
  }

  [[nodiscard]] session* find(endpoint_id id) {
    const std::lock_guard guard{lock_};
    const auto found = sessions_.find(id);
    return found == sessions_.end() ? nullptr : &found->second;
  }

  /// Gives a turn to each socket that is ready. If they are too many, epoll takes them in rotation.
  bool look(packet_sink& sink) {
    bool moved = false;
    std::array<epoll_event, 64> events;  // NOLINT(*-member-init): the kernel fills it.
    for (const epoll_event& ready : commons_.sockets.look(events)) {
      const std::uint64_t key = ready.data.u64;
      if (key == tcp::listener::key) {
        moved |= accept_callers(sink);
      } else if (key % 2 != 0) {
        const auto found = std::ranges::find(callers_, key, key_of);
        moved |= found != callers_.end() && hear(found, sink);
      } else {
        session& source = *static_cast<session*>(ready.data.ptr);
        moved |= poller_.note(source, source.serve(sink));
      }
    }
    return moved;
  }

  bool accept_callers(packet_sink& sink) {
    return listener_.accept(
        commons_.reach_timeout, commons_.on_shortage, [&](tcp::named_socket accepted) {
          if (callers_.size() == most_callers) take_caller(callers_.begin());
          caller added{std::move(accepted.socket), {}};
          result<> enlisted = commons_.sockets.add(added.socket.get(), key_of(added));
          if (enlisted) hear(callers_.insert(callers_.end(), std::move(added)), sink);
          return enlisted;
        });
  }

  caller take_caller(std::list<caller>::iterator which) {
    commons_.sockets.remove(which->socket.get());
    caller taken = std::move(*which);
    callers_.erase(which);
    return taken;
  }

  /// Returns whether it has done with the caller.
  bool hear(std::list<caller>::iterator which, packet_sink& sink) {
    const int code = which->call.read(which->socket, commons_.id);
    if (code == EAGAIN) return false;
    caller heard = take_caller(which);
    const greeting& call = heard.call.words();
    if (code != 0 || call.kind > greeting_kind::recall || call.from == commons_.id) return true;
    if (session* const with = session_for(call, sink)) {
      with->answer(std::move(heard.socket), call, sink);
    } else {
      send_greeting(heard.socket, commons_.greet(greeting_kind::dismissal, call.from));
    }
    return true;
  }

  /// Null, if the caller is not wanted.
  session* session_for(const greeting& call, packet_sink& sink) {
    if (session* const known = find(call.from)) return known;
    if (call.kind == greeting_kind::recall) return nullptr;
    const std::optional<peer_id> peer =
        sink.introduce(*this, call.from, std::as_bytes(std::span{&call.listener, 1}));
    if (!peer) return nullptr;
    const std::lock_guard guard{lock_};
    return &sessions_.try_emplace(call.from, commons_, *peer, call.from, call.listener)
                .first->second;
  }

  void list_newly_watched() {
    const std::lock_guard guard{commons_.lock};
    for (session* each : commons_.newly_watched)
      if (!std::exchange(each->is_listed, true)) watched_.push_back(each);
    commons_.newly_watched.clear();
    commons_.has_newly_watched = false;
    check_at_ = time_point::min();
  }

  /// Returns whether a peer was lost.
  bool run_checks(packet_sink& sink) {
    if (commons_.has_newly_watched.load()) list_newly_watched();
    if (std::min(check_at_, listener_.resumes_at()) == time_point::max()) return false;
    const time_point now = real_clock{}.now();
    listener_.resume(now);
    if (now < check_at_) return false;
    check_at_ = time_point::max();
    bool has_lost = false;
    std::erase_if(watched_, [&](session* each) {
      const time_point next = each->check(now, sink);
      check_at_ = std::min(check_at_, next);
      has_lost |= each->has_ended();
      each->is_listed = next != time_point::max();
      return !each->is_listed;
    });
    return has_lost;
  }

  /// Returns whether every peer is known to have all that was sent to it.
  bool say_farewell() {
    bool has_arrived = true;
    for (auto& [id, with] : sessions_) has_arrived &= with.say_farewell();
    return has_arrived;
  }

  tcp::poller<session> poller_;
  commons commons_;
  tcp::listener listener_{commons_.sockets};
  std::list<caller> callers_;
  /// The sessions that have a check coming, and the time of the first.
  std::vector<session*> watched_;
  time_point check_at_ = time_point::max();

  /// Guards what follows. It is taken before a session's lock. A session stays until it is
  /// forgotten.
  mutable std::mutex lock_;
  mutable std::unordered_map<endpoint_id, session> sessions_;
  name_list contacts_{sizeof(mesh::contact)};
};

}  // namespace

result<std::unique_ptr<transport>> open_transport(endpoint_id id, const endpoint_options& options,
                                                  sleeper& driver) {
  const result<tcp::socket_address> host = tcp::address_on(options.interface);
  if (!host) return host.error();
  result<tcp::named_socket> listening = tcp::listen_at(host->text());
  if (!listening) return listening.error();
  auto sockets = shm::epoll_set::open();
  if (!sockets) return sockets.error();
  auto opened = std::make_unique<mesh_transport>(
      id, contact_at(tcp::own_address(listening->socket)), std::move(*sockets), driver, options);
  if (auto added = opened->listen(std::move(listening->socket)); !added) return added.error();
  return std::unique_ptr<transport>{std::move(opened)};
}

std::string interface_of(bytes encoded) {
  const std::optional<contact> listener = parse_contact(encoded);
  return listener ? tcp::interface_of(address_of(*listener)) : std::string{};
}

}  // namespace odeon::fabric::mesh
