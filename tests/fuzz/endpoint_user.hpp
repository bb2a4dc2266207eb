#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "fuzz/script.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "transports/transport.hpp"

namespace odeon::fuzz {

/// A packet that owns its payload.
struct owned_packet {
  [[nodiscard]] fabric::packet view() const noexcept { return {label, remaining, payload}; }

  fabric::tag label = 0;
  std::uint64_t remaining = 0;
  blob payload;
};

/// The program above an endpoint, whatever the transport. It makes the calls that give a peer's
/// packets something to match, and checks their completions. Each buffer that it lends is freed as
/// soon as the endpoint has done with it, so that AddressSanitizer sees any later use.
class endpoint_user {
 public:
  explicit endpoint_user(fabric::endpoint_options options);

  [[nodiscard]] fabric::endpoint& endpoint() noexcept { return *endpoint_; }

  /// Makes the call that the step describes.
  void call(step& next);

  /// The packet that the step describes, for a peer to send.
  [[nodiscard]] owned_packet packet_from(step& next) const;

  /// Drives the endpoint until it is idle.
  void settle();

  /// Closes the endpoint. Returns whether something had completed by then, and nothing had failed
  /// or was still waiting.
  bool finish();

  /// The fields of steps, to make seeds from: calls, and then the peer's packets that suit them.
  struct conversation {
    std::vector<blob> calls;
    std::vector<blob> packets;
  };
  /// With peer 0. They need a reliable transport.
  static std::vector<conversation> conversations();
  /// A put, and then its lease's grant, its answer and the recall. It needs a NIC.
  static conversation lease();
  /// To be had in turn: shared pages are lent, destroyed and given back, and a lease is denied.
  static std::vector<conversation> lending();
  /// The fields of a call to `receive` from anyone, with tag 1.
  static blob receive_call();

 private:
  struct operation {
    blob local;
    std::uint64_t before = 0;
  };

  /// Keeps the operation if `start(operation&)` begins it.
  template <class Start>
  void begin(std::size_t size, Start start);
  void move_bytes(bool is_put, fabric::peer_id peer, step& next);
  void replace_region(step& next);
  void take_completions();

  fabric::completion_queue queue_;
  std::map<const void*, std::unique_ptr<operation>> pending_;
  blob memory_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::optional<fabric::region> region_;
  /// The present region's, and the one before.
  std::array<std::uint64_t, 2> region_ids_{};
  /// The subscriptions that have been told of a peer's loss.
  std::set<std::pair<fabric::peer_id, fabric::tag>> losses_;
  bool has_succeeded_ = false;
  bool has_failed_ = false;
};

}  // namespace odeon::fuzz
