#include "odeon/qos/detail/protocols/datagram_kind.hpp"

#include <algorithm>

#include "protocols/ack/protocol.hpp"
#include "protocols/channels/component_pair.hpp"

namespace odeon::qos::detail {
namespace {

datagram_kind kind_of_segment(fabric::bytes segment) {
  if (segment.empty()) return datagram_kind::ack;
  const auto flags = static_cast<std::uint8_t>(segment.front());
  if ((flags & segment_flags::ping) != 0) return datagram_kind::probe;
  return (flags & segment_flags::again) != 0 ? datagram_kind::resend : datagram_kind::message;
}

}  // namespace

datagram_kind kind_of_repair(fabric::bytes datagram) {
  wire_reader in{datagram};
  in.take(in.fixed<std::uint16_t>());
  return kind_of_segment(in.rest());
}

datagram_kind kind_of_frame(fabric::bytes frame) {
  datagram_kind most = datagram_kind::ack;
  for (wire_reader in{frame}; !in.empty();)
    if (const channel_record each = channel_record::take(in); !each.is_answer)
      most = std::max(most, kind_of_segment(each.body));
  return most;
}

}  // namespace odeon::qos::detail
