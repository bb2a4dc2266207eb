#include "transfers/held_frames.hpp"

#include "odeon/actors/detail/codec/container_type.hpp"
#include "odeon/actors/detail/external/external_peer.hpp"
#include "transfers/bulk_table.hpp"

namespace odeon::detail {

/// A rank's frames come side by side up to this much, so that a stream does not pause between them.
constexpr std::size_t most_reserved_for_frames = std::size_t{8} << 20;

void held_frames::add(lane which, fabric::buffer&& frame) {
  link_.holds_frames = true;
  if (link_.external() != nullptr)
    external_of(link_)->check_queue(whole_bytes_ + held_.size() * call_frame_overhead);
  if (which != lane::bulk) {
    whole_bytes_ += frame.size();
    return held_.push_back(std::make_shared<entry>(entry{which, std::move(frame)}));
  }
  placeholder parts = placeholder::read(frame.view().subspan(sizeof(qos::frame_header)),
                                        largest_frame(link_.max_message()));
  if (link_.external() != nullptr && !parts.attached.empty())
    reader::reject("only a rank may send attachments");
  held_.push_back(std::make_shared<entry>(
      entry{.which = parts.which,
            .frame = table_.net().endpoint().buffers().copy(std::exchange(parts.frame, {})),
            .missing_parts = parts.attached.size() + (parts.is_frame_apart() ? 1 : 0),
            .reserved_bytes = parts.total_size()}));
  unstarted_.push_back({held_.back(), std::move(parts)});
  move_on();
}

void held_frames::move_on() {
  while (!held_.empty() && held_.front()->missing_parts == 0) {
    const std::shared_ptr<entry> next = std::move(held_.front());
    held_.pop_front();
    reserved_bytes_ -= next->reserved_bytes;
    if (next->reserved_bytes == 0) whole_bytes_ -= next->frame.size();
    table_.net().deliver(link_, next->which, next->frame, std::move(next->attached));
  }
  link_.holds_frames = !held_.empty();
  const std::size_t room = link_.external() == nullptr ? most_reserved_for_frames : 0;
  while (
      !unstarted_.empty() &&
      (reserved_bytes_ == 0 || reserved_bytes_ + unstarted_.front().held->reserved_bytes <= room)) {
    const announced next = std::move(unstarted_.front());
    unstarted_.pop_front();
    start(next);
  }
}

void held_frames::start(const announced& next) {
  entry& held = *next.held;
  reserved_bytes_ += held.reserved_bytes;
  std::uint64_t id = next.parts.first_id;
  for (const placeholder::attached_part& part : next.parts.attached) {
    attachment& expected = held.attached.emplace_back();
    expected.place = part.place;
    expected.container_tag = part.container_tag;
    receive_part(next.held, id++, make_room(expected, part.size));
  }
  if (!next.parts.is_frame_apart()) return;
  held.frame = table_.net().endpoint().buffers().take(next.parts.frame_size);
  receive_part(next.held, id, {held.frame.data(), held.frame.size()});
}

void held_frames::receive_part(const std::shared_ptr<entry>& held, std::uint64_t id,
                               std::span<std::byte> into) {
  const auto receiver = std::make_shared<bulk_receiver>(table_, link_.hold(), into);
  receiver->launch_for_frame([self = shared_from_this(), held](const result<>& status) {
    if (self->table_.refusal(self->link_)) return;
    // The link's later frames wait for this one, so the link cannot go on without it.
    status.value();
    --held->missing_parts;
    self->move_on();
  });
  table_.offers_from(link_).pair_up(receiver, {.id = id, .bytes = into.size()});
}

}  // namespace odeon::detail
