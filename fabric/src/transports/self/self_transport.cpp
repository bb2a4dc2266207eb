#include "transports/self/self_transport.hpp"

#include <atomic>
#include <mutex>
#include <vector>

#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::fabric {
namespace {

constexpr std::size_t largest_payload = std::size_t{64} << 10;
/// A batch stays small enough for the cache.
constexpr std::size_t batch_bytes = std::size_t{256} << 10;
constexpr std::size_t batch_packets = 1024;

/// Posting threads fill one batch while the driver empties the other.
class self_transport final : public transport {
 public:
  self_transport(endpoint_id id, sleeper& driver) noexcept : id_{id}, driver_{driver} {}

  [[nodiscard]] std::string_view name() const noexcept override { return "self"; }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return largest_payload; }

  std::optional<route> route_to(endpoint_id id, bytes /*contact*/) override {
    return id == id_ ? std::optional<route>{0} : std::nullopt;
  }

  result<std::unique_ptr<link>> open(peer_id peer, endpoint_id /*id*/, route /*way*/) override {
    return std::unique_ptr<link>{std::make_unique<self_link>(*this, peer)};
  }

  bool poll(packet_sink& sink) override { return has_packets() && drain(sink); }

  duration arm() override { return has_packets() ? duration::zero() : duration::max(); }

 private:
  class self_link final : public link {
   public:
    self_link(self_transport& owner, peer_id peer) noexcept : owner_{owner}, peer_{peer} {}
    bool try_send(const packet& piece) override { return owner_.append(peer_, piece); }

   private:
    self_transport& owner_;
    peer_id peer_;
  };

  struct header {
    tag label;
    std::uint64_t remaining;
    std::size_t size;
  };

  struct batch {
    peer_id from = any_peer;
    std::vector<header> headers;
    std::vector<std::byte> payloads;
  };

  [[nodiscard]] bool has_packets() const noexcept {
    // A hint: the batch itself is read under the lock, and `sleeper::enter` fences the last look.
    return has_packets_.load(std::memory_order_relaxed);
  }

  bool append(peer_id from, const packet& piece) {
    {
      const std::lock_guard guard{lock_};
      if (filling_.payloads.size() + piece.payload.size() > batch_bytes ||
          filling_.headers.size() == batch_packets)
        return false;
      filling_.from = from;
      filling_.payloads.insert(filling_.payloads.end(), piece.payload.data(),
                               piece.payload.data() + piece.payload.size());
      filling_.headers.push_back({piece.label, piece.remaining, piece.payload.size()});
      // Partner: `has_packets`. The fence is in `nudge`.
      has_packets_.store(true, std::memory_order_relaxed);
    }
    driver_.nudge();
    return true;
  }

  [[gnu::noinline]] bool drain(packet_sink& sink) {
    draining_.headers.clear();
    draining_.payloads.clear();
    {
      const std::lock_guard guard{lock_};
      std::swap(filling_, draining_);
      // Ordered against `append` by the lock.
      has_packets_.store(false, std::memory_order_relaxed);
    }
    bytes rest = draining_.payloads;
    for (const header& each : draining_.headers) {
      sink.deliver(draining_.from, {each.label, each.remaining, rest.first(each.size)});
      rest = rest.subspan(each.size);
    }
    return true;
  }

  std::atomic<bool> has_packets_{false};
  odeon::detail::spin_lock lock_;
  endpoint_id id_;
  sleeper& driver_;
  batch filling_;
  batch draining_;
};

}  // namespace

std::unique_ptr<transport> open_self_transport(endpoint_id id, sleeper& driver) {
  return std::make_unique<self_transport>(id, driver);
}

}  // namespace odeon::fabric
