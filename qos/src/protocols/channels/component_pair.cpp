#include "protocols/channels/component_pair.hpp"

namespace odeon::qos::detail {

component_pair::component_pair(const component& type, const attributes& settings,
                               const channel_set_options& path, fabric::buffer_pool& pool,
                               std::size_t max_message)
    : is_bare_{!path.has_stream || (type.repairs_loss && path.datagram_size != 0)},
      record_size_{(is_bare_ ? path.datagram_size : path.frame_size) -
                   channel_record::largest_header} {
  const half_context context{settings, *this, pool, !is_bare_, record_size_, max_message};
  sender_ = type.make_sender(context);
  receiver_ = type.make_receiver(context);
  if (!sender_ || !receiver_) throw error{errc::invalid_argument, "its component made no half"};
}

template <class Half>
bool component_pair::write(Half& half, bool is_answer, wire_writer& frame, time_point now) {
  if (frame.room() <= channel_record::largest_header) return false;
  wire_writer out = frame;
  out.varint(2 * address_ + (is_answer ? 1 : 0));
  wire_writer size_field{{out.claim(sizeof(std::uint16_t)), sizeof(std::uint16_t)}};
  const std::size_t size = half.write(out.rest().first(std::min(out.room(), record_size_)), now);
  if (size == 0) return false;
  size_field.fixed(static_cast<std::uint16_t>(size));
  out.claim(size);
  frame = out;
  return true;
}

bool component_pair::write_answer(wire_writer& frame, time_point now) {
  return write(*receiver_, true, frame, now);
}

bool component_pair::write_data(wire_writer& frame, time_point now) {
  return write(*sender_, false, frame, now);
}

}  // namespace odeon::qos::detail
