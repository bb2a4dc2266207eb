#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "transports/faults/faulty.hpp"

namespace odeon::fabric {
namespace {

/// Delays packets in a queue for each link, and refuses them while the link is cut.
class faulty_transport final : public transport, packet_sink, connection_manager {
 public:
  faulty_transport(std::unique_ptr<transport> inner, fault_filter& filter, const clock& time,
                   sleeper& driver)
      : inner_{std::move(inner)}, filter_{filter}, time_{time}, driver_{driver} {}

  [[nodiscard]] std::string_view name() const noexcept override { return inner_->name(); }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return inner_->max_payload(); }
  [[nodiscard]] bytes contact() const noexcept override { return inner_->contact(); }
  [[nodiscard]] int descriptor() const noexcept override { return inner_->descriptor(); }
  [[nodiscard]] bool is_flushed() const noexcept override {
    return is_empty_ && inner_->is_flushed();
  }
  std::optional<route> route_to(endpoint_id id, bytes contact) override {
    return inner_->route_to(id, contact);
  }
  void drop(endpoint_id id) override { inner_->drop(id); }
  void forget(endpoint_id id) override { inner_->forget(id); }
  void release(route way) override { inner_->release(way); }
  [[nodiscard]] connection_manager* connections() noexcept override {
    return inner_->connections() != nullptr ? this : nullptr;
  }
  std::vector<silent_endpoint> silent_endpoints() override { return inner_->silent_endpoints(); }
  void disarm(bool signalled) override { inner_->disarm(signalled); }

  result<std::unique_ptr<link>> open(peer_id peer, endpoint_id id, route way) override {
    result<std::unique_ptr<link>> opened = inner_->open(peer, id, way);
    if (!opened) return opened;
    return std::unique_ptr<link>{std::make_unique<slow_link>(*this, id, std::move(*opened))};
  }

  bool poll(packet_sink& sink) override {
    sink_ = &sink;
    bool moved = inner_->poll(*this);
    if (is_empty_) return moved;
    const std::lock_guard guard{lock_};
    std::erase_if(holding_, [&](slow_link* each) {
      moved |= each->release();
      return each->waiting.empty();
    });
    is_empty_ = holding_.empty();
    return moved;
  }

  duration arm() override {
    // Nothing signals that a cut has healed.
    constexpr duration look_again = std::chrono::milliseconds{1};
    duration most = inner_->arm();
    const std::lock_guard guard{lock_};
    if (std::exchange(has_refused_, false)) most = std::min(most, look_again);
    for (const slow_link* each : holding_)
      if (!each->is_blocked)
        most = std::clamp(each->waiting.front().due - time_.now(), duration::zero(), most);
    return most;
  }

 private:
  struct held {
    time_point due;
    tag label;
    std::uint64_t remaining;
    std::vector<std::byte> payload;
  };

  struct slow_link final : link {
    static constexpr std::size_t most_held = std::size_t{1} << 20;

    slow_link(faulty_transport& by, endpoint_id id, std::unique_ptr<link> real) noexcept
        : owner{by}, to{id}, inner{std::move(real)} {}
    slow_link(const slow_link&) = delete;
    slow_link& operator=(const slow_link&) = delete;
    ~slow_link() override {
      const std::lock_guard guard{owner.lock_};
      std::erase(owner.holding_, this);
      owner.is_empty_ = owner.holding_.empty();
    }

    void flush() override { inner->flush(); }

    bool try_send(const packet& piece) override {
      const std::lock_guard guard{owner.lock_};
      if (owner.filter_.is_cut(to)) {
        owner.has_refused_ = true;
        return false;
      }
      if (load >= most_held) return false;
      const duration delay =
          owner.filter_.judge({to, fault_filter::outgoing::form::packet, piece.payload}).delay;
      if (waiting.empty() && delay == duration::zero() && inner->try_send(piece)) return true;
      if (waiting.empty()) owner.holding_.push_back(this);
      owner.is_empty_ = false;
      waiting.push_back({owner.time_.now() + delay,
                         piece.label,
                         piece.remaining,
                         {piece.payload.begin(), piece.payload.end()}});
      load += piece.payload.size() + sizeof(held);
      owner.filter_.wake_at(waiting.back().due);
      owner.driver_.nudge();
      return true;
    }

    bool release() {
      const std::size_t before = waiting.size();
      is_blocked = false;
      for (; !waiting.empty() && waiting.front().due <= owner.time_.now(); waiting.pop_front()) {
        const held& next = waiting.front();
        is_blocked = !inner->try_send({next.label, next.remaining, next.payload});
        if (is_blocked) break;
        load -= next.payload.size() + sizeof(held);
      }
      return waiting.size() != before;
    }

    faulty_transport& owner;
    endpoint_id to;
    std::unique_ptr<link> inner;
    std::deque<held> waiting;
    std::size_t load = 0;
    /// By the transport below, which signals when it has room.
    bool is_blocked = false;
  };

  std::optional<peer_id> introduce(transport& /*via*/, endpoint_id id, bytes contact) override {
    return sink_->introduce(*this, id, contact);
  }
  peer_id connect(transport& /*via*/, endpoint_id id, call direction) override {
    return sink_->connect(*this, id, direction);
  }
  bool foresee(peer_id from, tag label, std::uint64_t size) override {
    return sink_->foresee(from, label, size);
  }
  bool deliver(peer_id from, const packet& piece) override { return sink_->deliver(from, piece); }
  bool deliver_unreliable(peer_id from, tag label, buffer&& message) override {
    return sink_->deliver_unreliable(from, label, std::move(message));
  }
  void lose(peer_id peer, errc code, std::string_view why) override {
    sink_->lose(peer, code, why);
  }
  void transferred(void* token, bool has_succeeded) override {
    sink_->transferred(token, has_succeeded);
  }

  result<std::string> listen(std::string_view host_port) override {
    return inner_->connections()->listen(host_port);
  }
  void stop_listening() override { inner_->connections()->stop_listening(); }
  result<peer_id> dial(std::string_view host_port, packet_sink& sink) override {
    sink_ = &sink;
    return inner_->connections()->dial(host_port, *this);
  }
  [[nodiscard]] std::string origin_of(endpoint_id id) const override {
    return inner_->connections()->origin_of(id);
  }
  result<> check_same_user(endpoint_id id) const override {
    return inner_->connections()->check_same_user(id);
  }
  [[nodiscard]] bool has_heard(endpoint_id id) override {
    return inner_->connections()->has_heard(id);
  }

  std::unique_ptr<transport> inner_;
  fault_filter& filter_;
  const clock& time_;
  sleeper& driver_;
  packet_sink* sink_ = nullptr;

  std::mutex lock_;
  std::vector<slow_link*> holding_;
  std::atomic<bool> is_empty_{true};
  bool has_refused_ = false;
};

}  // namespace

std::unique_ptr<transport> with_faults(std::unique_ptr<transport> inner, fault_filter& filter,
                                       const clock& time, sleeper& driver) {
  return std::make_unique<faulty_transport>(std::move(inner), filter, time, driver);
}

}  // namespace odeon::fabric
