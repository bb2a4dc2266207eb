#pragma once

#include <cstddef>

#include "messages/matcher.hpp"
#include "messages/peer_table.hpp"

namespace odeon::fabric {

/// Stands between the transports and a guarded endpoint, so that no other pays for its checks. It
/// belongs to the driver.
class guard final : public packet_sink {
 public:
  /// Room for any handshake.
  static constexpr std::size_t largest_untrusted = 4096;

  guard(packet_sink& inner, peer_table& peers, const matcher& matches) noexcept
      : inner_{inner}, peers_{peers}, matches_{matches} {}

  std::optional<peer_id> introduce(transport& /*via*/, endpoint_id id, bytes /*contact*/) override {
    return peers_.find(id);
  }
  peer_id connect(transport& via, endpoint_id id, call direction) override {
    return inner_.connect(via, id, direction);
  }
  bool foresee(peer_id from, tag label, std::uint64_t size) override {
    return allows(from, label, size) && inner_.foresee(from, label, size);
  }
  bool deliver(peer_id from, const packet& piece) override {
    return allows(from, piece.label, piece.remaining) && inner_.deliver(from, piece);
  }
  bool deliver_unreliable(peer_id from, tag label, buffer&& message) override {
    return allows(from, label, message.size()) &&
           inner_.deliver_unreliable(from, label, std::move(message));
  }
  void lose(peer_id peer, errc code, std::string_view why) override {
    inner_.lose(peer, code, why);
  }
  void transferred(void* token, bool has_succeeded) override {
    inner_.transferred(token, has_succeeded);
  }

 private:
  /// If not, it has lost the peer.
  bool allows(peer_id from, tag label, std::uint64_t size);

  packet_sink& inner_;
  peer_table& peers_;
  const matcher& matches_;
};

}  // namespace odeon::fabric
