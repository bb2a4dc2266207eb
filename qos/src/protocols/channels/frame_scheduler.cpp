#include "protocols/channels/frame_scheduler.hpp"

#include <algorithm>
#include <functional>

namespace odeon::qos::detail {

void frame_scheduler::list(channel_end& woken) {
  active_.insert(
      std::ranges::upper_bound(active_, woken.priority(), std::greater{}, &channel_end::priority),
      &woken);
  woken.is_listed = true;
}

void frame_scheduler::drop_idle() noexcept {
  std::erase_if(active_, [](channel_end* each) {
    each->is_listed = !each->is_idle();
    return !each->is_listed;
  });
}

time_point frame_scheduler::due() const noexcept {
  time_point next = may_write(commons_.control) ? commons_.control.due() : never;
  for (const channel_end* each : active_) next = std::min(next, each->due(may_write(*each)));
  return next;
}

written_frame frame_scheduler::write(std::span<std::byte> room, time_point now) {
  const channel_set_options& path = commons_.options;
  // A timer may run out and write nothing, but make other work.
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (channel_end* each : active_) each->advance(now);
    const component_pair* const first = most_urgent(now);
    if (first == nullptr) break;
    const bool is_bare = first->is_bare();
    const std::size_t size =
        fill(room.first(is_bare ? path.datagram_size : path.frame_size), is_bare, now);
    if (size != 0) return {size, is_bare};
  }
  drop_idle();
  return {};
}

const component_pair* frame_scheduler::most_urgent(time_point now) const noexcept {
  if (may_write(commons_.control) && commons_.control.due() <= now) return &commons_.control;
  const component_pair* with_data = nullptr;
  for (const channel_end* each : active_) {
    if (!each->is_open() || !may_write(*each)) continue;
    if (each->answer_due() <= now) return each;
    if (with_data == nullptr && each->data_due() <= now) with_data = each;
  }
  return with_data;
}

std::size_t frame_scheduler::fill(std::span<std::byte> room, bool is_bare, time_point now) {
  wire_writer frame{room};
  if (control_line& control = commons_.control; control.is_bare() == is_bare) {
    control.write(frame, now);
    // A channel's records must not pass its `accept`.
    if (control.due() <= now) return frame.size();
  }
  const auto rides = [&](const channel_end* each) {
    return each->is_open() && each->is_bare() == is_bare;
  };
  for (channel_end* each : active_)
    if (rides(each)) each->write_answer(frame, now);
  auto last = active_.end();
  for (auto each = active_.begin(); each != active_.end(); ++each)
    if (rides(*each) && (*each)->write(frame, now)) last = each;
  if (last != active_.end()) {
    std::rotate(last, last + 1,
                std::ranges::upper_bound(last, active_.end(), (*last)->priority(), std::greater{},
                                         &channel_end::priority));
  }
  return frame.size();
}

}  // namespace odeon::qos::detail
