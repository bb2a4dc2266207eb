#pragma once

#include <unordered_map>

#include "memory/region_table.hpp"
#include "memory/wire.hpp"
#include "messages/peer_table.hpp"
#include "messages/sender.hpp"

namespace odeon::fabric {

/// The target's side of one-sided operations: checks each request, carries it out and answers. It
/// belongs to the driver.
class responder {
 public:
  responder(region_table& regions, peer_table& peers, sender& out, buffer_pool& pool) noexcept
      : regions_{regions}, peers_{peers}, out_{out}, pool_{pool} {}

  /// After a failure the peer must be given up, or it would wait for ever.
  result<> handle(peer_id from, const memory_header& request, bytes rest);

  /// As `landing_site::offer`. It takes a put of contiguous bytes, whose rest then goes straight
  /// into the region.
  [[nodiscard]] bool begin_put(peer_id from, const packet& start);
  /// Reads more of that put, and answers it once it is whole. It fails as `handle` does.
  result<> land(peer_id from, byte_source& source);
  /// Forgets a lost peer's unfinished put.
  void abandon(peer_id from) { arriving_.erase(from); }

 private:
  struct arriving_put {
    memory_header request;
    std::size_t arrived = 0;
    access_status outcome = access_status::allowed;
  };

  /// Calls `read(place)`, which returns how many of the put's next bytes it took. The region may go
  /// between two calls, and then the place is empty.
  template <class Read>
  void fill(peer_id from, arriving_put& put, Read read);
  result<> move_bytes(peer_id from, const memory_header& request, bytes rest);
  result<> update(peer_id from, const memory_header& request);
  result<> answer(peer_id to, access_status outcome, std::uint64_t value = 0);

  region_table& regions_;
  peer_table& peers_;
  sender& out_;
  buffer_pool& pool_;
  std::unordered_map<peer_id, arriving_put> arriving_;
};

}  // namespace odeon::fabric
