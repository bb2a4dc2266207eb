#pragma once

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

 private:
  result<> move_bytes(peer_id from, const memory_header& request, bytes rest);
  result<> update(peer_id from, const memory_header& request);
  result<> answer(peer_id to, access_status outcome, std::uint64_t value = 0);

  region_table& regions_;
  peer_table& peers_;
  sender& out_;
  buffer_pool& pool_;
};

}  // namespace odeon::fabric
