#include "protocols/pieces/cutter.hpp"

namespace odeon::qos::detail {

void cutter::abandon(std::uint64_t number) noexcept {
  entry& given_up = held_[number];
  if (number >= at_.number)
    uncut_bytes_ -= given_up.payload.size() - (number == at_.number ? at_.offset : 0);
  given_up.payload = {};
  given_up.is_abandoned = true;
  // The peer need not hear of these, and a silent one must not make them pile up.
  while (cursor{held_.next() - 1, 0} >= at_ && held_.back().is_abandoned) {
    held_.pop_back();
    uncut_bytes_ -= largest_piece_header;
  }
}

bool cutter::cut(wire_writer& out, std::size_t least_part) noexcept {
  if (out.room() < largest_run_header) return false;
  const cursor start = at_;
  out.count(at_.number);
  out.varint(at_.offset);
  while (has_uncut() && out.room() >= largest_piece_header) {
    const entry& source = held_[at_.number];
    const std::size_t left = source.is_abandoned ? 0 : source.payload.size() - at_.offset;
    const std::size_t part = std::min(left, out.room() - largest_piece_header);
    if (part < left && part < least_part) break;
    write_piece(out, source, at_.offset, at_.offset + part);
    uncut_bytes_ -= part;
    if (part < left) {
      at_.offset += part;
      break;
    }
    uncut_bytes_ -= largest_piece_header;
    at_ = {at_.number + 1, 0};
  }
  return at_ != start;
}

void cutter::recut(wire_writer& out, cursor from, cursor to) const noexcept {
  out.count(from.number);
  out.varint(from.offset);
  for (; from < to; from = {from.number + 1, 0}) {
    const entry& source = held_[from.number];
    write_piece(out, source, from.offset,
                from.number == to.number ? to.offset : source.payload.size());
  }
}

void cutter::write_piece(wire_writer& out, const entry& source, std::size_t from,
                         std::size_t to) noexcept {
  if (source.is_abandoned) return out.varint(0);
  out.varint(source.payload.size() + 1);
  if (from == 0) out.varint(source.label);
  out.append(source.payload.subspan(from, to - from));
}

}  // namespace odeon::qos::detail
