#include "memory/operation.hpp"

#include "base/copy.hpp"
#include "memory/runs.hpp"

namespace odeon::fabric {

access_status operation::perform(std::span<std::byte> memory) const noexcept {
  if (kind == event::updated) return update_word(memory, offset, step, *before);
  const access_status fit = judge(memory.size(), offset, shape.remote_extent());
  if (fit != access_status::allowed) return fit;
  if (kind == event::put) {
    shape.copy_out(local, memory.data() + offset);
  } else {
    shape.copy_in(memory.data() + offset, local);
  }
  return fit;
}

memory_header operation::header_of(std::uint64_t position, std::size_t count) const noexcept {
  return {.kind = kind == event::put ? memory_message::put : memory_message::get,
          .detail = static_cast<std::uint8_t>(shape.axis_count),
          .size = static_cast<std::uint32_t>(count),
          .region = key.id,
          .offset = offset,
          .first = shape.run,
          .second = position};
}

buffer operation::request(buffer_pool& pool, std::uint64_t position, std::size_t count) const {
  if (kind == event::updated) {
    return start_message(pool, {memory_message::update, 0, step.type, step.action, 0, key.id,
                                offset, step.operand, step.expected});
  }
  const bool is_put = kind == event::put;
  const memory_header header = header_of(position, count);
  buffer message =
      start_message(pool, header, shape.axis_count * sizeof(wire_axis) + (is_put ? count : 0));
  std::byte* next = message.data() + sizeof header;
  for (const pattern::axis& axis : std::span{shape.axes}.first(shape.axis_count)) {
    const wire_axis written{axis.count, axis.remote_stride};
    next = copy_bytes(std::as_bytes(std::span{&written, 1}), next);
  }
  if (is_put) copy_runs(shape, position, count, local, layout::local, next, layout::packed);
  return message;
}

bool operation::accept(const memory_header& answer, bytes rest, std::uint64_t position,
                       std::size_t count) const noexcept {
  if (rest.size() != (kind == event::got ? count : 0)) return false;
  if (kind == event::updated) *before = answer.first;
  copy_runs(shape, position, rest.size(), rest.data(), layout::packed, local, layout::local);
  return true;
}

}  // namespace odeon::fabric
