#include "odeon/qos/detail/engine/frame_marks.hpp"

#include <cstring>

#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {
namespace {

/// A link's frames have odd ids, and its channels' have even ones. An external peer is in no trace.
happening frame_mark(activity way, int peer, fabric::bytes frame, std::uint64_t id) {
  happening mark{way, way == activity::send ? "send" : "receive"};
  mark.peer = peer;
  mark.bytes = frame.size();
  mark.id = peer < first_external ? id : 0;
  return mark;
}

}  // namespace

[[gnu::noinline]] void mark_link_frame(recorder& to, activity way, int peer, fabric::bytes frame,
                                       std::size_t further_entries) {
  qos::frame_header header;
  std::memcpy(&header, frame.data(), sizeof header);
  const auto which = static_cast<lane>(header.lane);
  if (which == lane::credit || which == lane::probe) return;
  happening mark = frame_mark(way, peer, frame, 2 * std::uint64_t{header.sequence} + 1);
  mark.messages = static_cast<decltype(mark.messages)>(further_entries);
  if (way == activity::send && (which == lane::calls || which == lane::direct))
    for (fabric::bytes rest = frame.subspan(sizeof header); !rest.empty(); ++mark.messages)
      qos::take_record(rest);
  if (which == lane::bulk) {
    mark.bytes = reader{frame.subspan(sizeof header)}.read_size();
    if (way == activity::send) ++mark.messages;
  }
  to.note(mark);
}

void mark_channel_frame(recorder& to, activity way, int peer, fabric::bytes frame,
                        std::uint64_t number) {
  to.note(frame_mark(way, peer, frame, 2 * number));
}

happening stall_on(int peer) noexcept {
  happening stall{activity::stall, "waiting for credit"};
  stall.peer = peer;
  return stall;
}

}  // namespace odeon::detail
