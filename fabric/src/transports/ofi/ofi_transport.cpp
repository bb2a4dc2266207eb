#include "transports/ofi/ofi_transport.hpp"

#include <fcntl.h>
#include <poll.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/polling_lock.hpp"
#include "transports/name_list.hpp"
#include "transports/ofi/exchange.hpp"
#include "transports/ofi/port.hpp"

namespace odeon::fabric::ofi {
namespace {

using namespace std::chrono_literals;

/// How long closing waits for receipts: many round trips, after which what `flushed` counted lies
/// in the socket of a peer that is not polling.
constexpr duration linger = 100ms;
constexpr duration linger_step = 100us;
/// A caller that cannot be accepted keeps the driver awake, so this many polls soon pass.
constexpr std::uint32_t polls_between_listener_checks = 1024;

/// Joins an `exchange` to the endpoint, and guards it. The sink takes locks that come before ours,
/// so it is called with ours released.
class ofi_transport final : public transport, nic {
 public:
  ofi_transport(endpoint_id id, std::string name, std::unique_ptr<port> opened, sleeper& driver,
                const endpoint_options& options)
      : name_{std::move(name)},
        port_{std::move(opened)},
        is_guarded_{options.guarded},
        on_shortage_{options.on_shortage},
        listener_{on_shortage_ ? port_->tcp_listener() : -1},
        exchange_{id, *port_, driver, options},
        names_{port_->name().size()} {}
  ofi_transport(const ofi_transport&) = delete;
  ofi_transport& operator=(const ofi_transport&) = delete;

  ~ofi_transport() override {
    const time_point deadline = real_clock{}.now() + linger;
    while (!exchange_.say_farewell() && real_clock{}.now() < deadline) {
      arrivals_.clear();
      if (!exchange_.collect(arrivals_)) std::this_thread::sleep_for(linger_step);
      for (const arrival& each : arrivals_)
        if (each.ends_session()) exchange_.end(*each.from);
      exchange_.release(arrivals_);
    }
  }

  [[nodiscard]] std::string_view name() const noexcept override { return name_; }
  [[nodiscard]] bytes contact() const noexcept override { return port_->name(); }
  [[nodiscard]] int descriptor() const noexcept override { return port_->descriptor(); }
  [[nodiscard]] bool is_flushed() const noexcept override { return exchange_.is_flushed(); }
  [[nodiscard]] std::size_t max_payload() const noexcept override {
    return port_->largest_message() - sizeof(frame_header);
  }

  std::optional<route> route_to(endpoint_id id, bytes name) override {
    if (!port_->is_compatible(name)) return std::nullopt;
    const std::lock_guard guard{lock_};
    if (is_guarded_ && exchange_.meet(id, name) == nullptr) return std::nullopt;
    return names_.add(name);
  }

  result<std::unique_ptr<link>> open(peer_id /*peer*/, endpoint_id id, route way) override {
    const std::lock_guard guard{lock_};
    session* const to = exchange_.meet(id, names_[way]);
    if (to == nullptr) return error{errc::unavailable, "libfabric does not take its address"};
    return std::unique_ptr<link>{std::make_unique<ofi_link>(*this, *to)};
  }

  void drop(endpoint_id id) override {
    const std::lock_guard guard{lock_};
    exchange_.end(id);
  }

  void forget(endpoint_id id) override {
    const std::lock_guard guard{lock_};
    exchange_.forget(id);
  }

  void release(route way) override {
    const std::lock_guard guard{lock_};
    names_.remove(way);
  }

  [[nodiscard]] nic* rdma() noexcept override { return port_->has_rdma() ? this : nullptr; }
  [[nodiscard]] bool withdraws_at_once() const noexcept override { return port_->pins_memory(); }

  std::optional<nic_registration> register_memory(std::span<std::byte> memory) override {
    const std::lock_guard guard{lock_};
    return port_->register_memory(memory);
  }

  std::optional<nic_registration> register_source(bytes memory) override {
    const std::lock_guard guard{lock_};
    return port_->register_source(memory);
  }

  void withdraw(const nic_registration& known) noexcept override {
    const std::lock_guard guard{lock_};
    port_->withdraw(known);
  }

  std::size_t start(endpoint_id to, const transfer& wanted) override {
    const std::lock_guard guard{lock_};
    return exchange_.start(to, wanted);
  }

  std::vector<silent_endpoint> silent_endpoints() override {
    const std::lock_guard guard{lock_};
    return exchange_.silent_endpoints();
  }

  bool poll(packet_sink& sink) override {
    if (++polls_ % polls_between_listener_checks == 0) [[unlikely]]
      check_listener();
    std::unique_lock guard{lock_, std::try_to_lock};
    if (!guard) return false;
    arrivals_.clear();
    const bool moved = exchange_.collect(arrivals_);
    if (arrivals_.empty()) return moved;
    guard.unlock();
    for (const arrival& each : arrivals_) {
      if (hand_over(each, sink)) continue;
      const std::lock_guard ending{lock_};
      exchange_.end(*each.from);
    }
    guard.lock();
    exchange_.release(arrivals_);
    return true;
  }

  duration arm() override {
    const std::lock_guard guard{lock_};
    return exchange_.arm();
  }

 private:
  class ofi_link final : public link {
   public:
    ofi_link(ofi_transport& owner, session& to) noexcept : owner_{owner}, to_{to} {}

    bool try_send(const packet& piece) override {
      const std::lock_guard guard{owner_.lock_};
      return owner_.exchange_.try_send(to_, piece);
    }

   private:
    ofi_transport& owner_;
    session& to_;
  };

  static std::string_view reason_for(arrival::kind loss) noexcept {
    if (loss == arrival::kind::farewell) return "it has gone";
    return loss == arrival::kind::silent
               ? "the connection broke or never opened, and it does not answer"
               : "it sent a frame that makes no sense";
  }

  /// Without a descriptor, the `tcp` provider tries to accept a caller for ever, and tells nobody.
  [[gnu::noinline]] void check_listener() const {
    if (pollfd callers{listener_, POLLIN, 0}; listener_ < 0 || ::poll(&callers, 1, 0) <= 0) return;
    if (const unique_fd spare{::fcntl(listener_, F_DUPFD_CLOEXEC, 0)}; !spare)
      on_shortage_(system_failure("accept"));
  }

  /// False, if the peer is lost.
  bool hand_over(const arrival& news, packet_sink& sink) {
    if (news.what == arrival::kind::transferred) {
      sink.transferred(news.holder->part.token, !news.holder->has_failed);
      return true;
    }
    session& from = *news.from;
    if (from.peer == any_peer) {
      // Without a hello, the session is one that our own link began, so the endpoint knows it.
      // Or a probe began it, and then there is nobody to lose.
      const bytes name = news.what == arrival::kind::hello ? news.contents.payload : bytes{};
      from.peer = sink.introduce(*this, from.id, name).value_or(any_peer);
      if (from.peer == any_peer) return false;
    }
    if (news.what == arrival::kind::packet) return sink.deliver(from.peer, news.contents);
    if (!news.ends_session()) return true;
    if (news.what == arrival::kind::starved) {
      sink.lose(from.peer, errc::unavailable, "libfabric cannot lock its buffers (see ulimit -l)");
    } else if (news.what == arrival::kind::unreachable) {
      const error& cause = from.check->path.error();
      sink.lose(from.peer, cause.code(),
                std::string{"the connection broke or never opened: "} + cause.what());
    } else {
      sink.lose(from.peer, errc::peer_lost, reason_for(news.what));
    }
    return false;
  }

  std::string name_;
  std::unique_ptr<port> port_;
  bool is_guarded_;
  decltype(endpoint_options::on_shortage) on_shortage_;
  int listener_;
  std::uint32_t polls_ = 0;
  std::vector<arrival> arrivals_;

  polling_lock lock_;
  exchange exchange_;
  /// Unless it is guarded, the provider sees one only when its link opens.
  name_list names_;
};

}  // namespace

result<std::unique_ptr<transport>> open_transport(endpoint_id id, std::string_view provider,
                                                  const endpoint_options& options,
                                                  sleeper& driver) {
  auto opened = port::open(provider, options.interface);
  if (!opened) return opened.error();
  return std::unique_ptr<transport>{std::make_unique<ofi_transport>(
      id, std::string{name_prefix}.append(provider), std::move(*opened), driver, options)};
}

}  // namespace odeon::fabric::ofi
