#include "transports/datagram/datagram_transport.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "base/polling_lock.hpp"
#include "transports/datagram/datagram_router.hpp"
#include "transports/name_list.hpp"

namespace odeon::fabric::datagram {
namespace {

/// Joins a `datagram_router` to the endpoint, and guards it. The sink takes locks that come before
/// ours, so it is called with ours released.
class datagram_transport final : public transport, unreliable_carrier {
 public:
  datagram_transport(endpoint_id id, std::unique_ptr<port> wire, const endpoint_options& options,
                     sleeper& driver)
      : port_{std::move(wire)},
        driver_{driver},
        is_repaired_{options.repair != nullptr},
        is_guarded_{options.guarded},
        router_{id, *port_, options},
        contacts_{port_->contact().size()} {}
  datagram_transport(const datagram_transport&) = delete;
  datagram_transport& operator=(const datagram_transport&) = delete;
  ~datagram_transport() override { router_.end_all(); }

  [[nodiscard]] std::string_view name() const noexcept override { return port_->name(); }
  [[nodiscard]] bytes contact() const noexcept override { return port_->contact(); }
  [[nodiscard]] int descriptor() const noexcept override { return port_->descriptor(); }
  [[nodiscard]] bool is_flushed() const noexcept override { return router_.is_flushed(); }
  [[nodiscard]] bool is_reliable() const noexcept override { return is_repaired_; }
  [[nodiscard]] unreliable_carrier* datagrams() noexcept override { return this; }
  [[nodiscard]] std::size_t largest_whole() const noexcept override {
    return router_.largest_whole();
  }
  [[nodiscard]] std::size_t max_payload() const noexcept override {
    return is_repaired_ ? repair::max_message - datagram_router::packet_header_size
                        : largest_unreliable_message;
  }

  std::optional<route> route_to(endpoint_id id, bytes contact) override {
    if (!port_->reaches(id, contact)) return std::nullopt;
    const std::lock_guard guard{lock_};
    if (is_guarded_ && router_.meet(id, contact) == nullptr) return std::nullopt;
    return contacts_.add(contact);
  }

  result<std::unique_ptr<link>> open(peer_id /*peer*/, endpoint_id id, route way) override {
    const std::lock_guard guard{lock_};
    peer_state* const to = meet(id, way);
    if (to == nullptr) return error{errc::unavailable, "libfabric does not take its address"};
    return std::unique_ptr<link>{std::make_unique<datagram_link>(*this, *to)};
  }

  void send_unreliable(endpoint_id id, route way, tag label, bytes message) override {
    const std::lock_guard guard{lock_};
    if (peer_state* const to = meet(id, way)) router_.send_unreliable(*to, label, message);
  }

  void drop(endpoint_id id) override {
    const std::lock_guard guard{lock_};
    router_.end(id);
  }

  void forget(endpoint_id id) override {
    const std::lock_guard guard{lock_};
    router_.forget(id);
  }

  void release(route way) override {
    const std::lock_guard guard{lock_};
    contacts_.remove(way);
  }

  std::vector<silent_endpoint> silent_endpoints() override {
    const std::lock_guard guard{lock_};
    return router_.silent_endpoints();
  }

  bool poll(packet_sink& sink) override {
    std::unique_lock guard{lock_, std::try_to_lock};
    if (!guard) return false;
    const bool moved = router_.collect(arrived_);
    guard.unlock();
    for (delivery& each : arrived_)
      if (!hand_over(each, sink)) drop(each.from->id);
    arrived_.clear();
    return moved;
  }

  duration arm() override {
    const std::lock_guard guard{lock_};
    const duration most = port_->arm();
    if (router_.due() == time_point::max()) return most;
    return std::clamp(router_.due() - port_->time().now(), duration::zero(), most);
  }

  void disarm(bool signalled) override {
    const std::lock_guard guard{lock_};
    port_->disarm(signalled);
  }

 private:
  class datagram_link final : public link {
   public:
    datagram_link(datagram_transport& owner, peer_state& to) noexcept : owner_{owner}, to_{to} {}
    bool try_send(const packet& piece) override { return owner_.try_send(to_, piece); }

   private:
    datagram_transport& owner_;
    peer_state& to_;
  };

  peer_state* meet(endpoint_id id, route way) { return router_.meet(id, contacts_[way]); }

  bool try_send(peer_state& to, const packet& piece) {
    const std::lock_guard guard{lock_};
    if (!is_repaired_) {
      router_.send_unreliable(to, piece.label, piece.payload);
      return true;
    }
    const time_point before = router_.due();
    const bool taken = router_.try_send(to, piece);
    // The driver may have armed for a longer sleep.
    if (router_.due() < before) driver_.nudge();
    return taken;
  }

  /// False, if the peer is lost.
  bool hand_over(delivery& news, packet_sink& sink) {
    peer_state& from = *news.from;
    if (from.peer == any_peer)
      from.peer = sink.introduce(*this, from.id, from.contact).value_or(any_peer);
    if (from.peer == any_peer) return false;
    switch (news.what) {
      case delivery::kind::unreliable:
        return sink.deliver_unreliable(from.peer, news.message.label, std::move(news.message.data));
      case delivery::kind::packet: {
        const bytes whole = news.message.data.view();
        packet piece{.payload = whole.subspan(datagram_router::packet_header_size)};
        std::memcpy(&piece.label, whole.data(), sizeof piece.label);
        std::memcpy(&piece.remaining, &whole[sizeof piece.label], sizeof piece.remaining);
        return sink.deliver(from.peer, piece);
      }
      case delivery::kind::farewell:
        sink.lose(from.peer, errc::peer_lost, "it has gone");
        break;
      case delivery::kind::silence:
        sink.lose(from.peer, errc::peer_lost, "it does not answer");
        break;
      case delivery::kind::nonsense:
        sink.lose(from.peer, errc::malformed, "its datagrams make no sense");
        break;
    }
    return false;
  }

  std::unique_ptr<port> port_;
  sleeper& driver_;
  bool is_repaired_;
  bool is_guarded_;
  std::vector<delivery> arrived_;

  polling_lock lock_;
  datagram_router router_;
  /// Unless it is guarded, the port sees one only when it is first used.
  name_list contacts_;
};

}  // namespace

std::unique_ptr<transport> open_transport(endpoint_id id, std::unique_ptr<port> wire,
                                          const endpoint_options& options, sleeper& driver) {
  return std::make_unique<datagram_transport>(id, std::move(wire), options, driver);
}

}  // namespace odeon::fabric::datagram
