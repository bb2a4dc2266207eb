#include "odeon/qos/detail/purport.hpp"

#include <algorithm>

#include "ack/protocol.hpp"
#include "channels/conduit.hpp"

namespace odeon::qos::detail {
namespace {

purport purport_of_segment(fabric::bytes segment) {
  if (segment.empty()) return purport::ack;
  const auto flags = static_cast<std::uint8_t>(segment.front());
  if ((flags & segment_flags::ping) != 0) return purport::probe;
  return (flags & segment_flags::again) != 0 ? purport::resend : purport::message;
}

}  // namespace

purport purport_of_repair(fabric::bytes datagram) {
  wire_reader in{datagram};
  in.take(in.fixed<std::uint16_t>());
  return purport_of_segment(in.rest());
}

purport purport_of_frame(fabric::bytes frame) {
  purport most = purport::ack;
  for (wire_reader in{frame}; !in.empty();)
    if (const channel_record each = channel_record::take(in); !each.is_answer)
      most = std::max(most, purport_of_segment(each.body));
  return most;
}

}  // namespace odeon::qos::detail
