#include "move/window_writer.hpp"

#include "move/relay.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {

void window_writer::advance() {
  for (ask_ahead(); !is_done(); ++next_duty_) {
    const duty& job = work_.plan->duties[next_duty_];
    if (!filling_) {
      if (!work_.has_room_for_duty(at_disk_.size())) return;
      if (work_.try_direct(next_duty_)) continue;
      filling_ = work_.new_window(job);
      filling_->written.reset(filling_->range.end - filling_->range.begin);
      taken_ = 0;
    }
    for (; taken_ < job.contributions.size(); ++taken_)
      if (!take(job.contributions[taken_])) return;
    store();
  }
}

void window_writer::ask_ahead() {
  aggregator_state& here = work_.here;
  for (; next_to_ask_ < work_.plan->contributions.size(); ++next_to_ask_) {
    const contribution& next = work_.plan->contributions[next_to_ask_];
    if (next.member == here.member) continue;
    const std::uint64_t cost = work_.cost_of(next, true);
    if (!asked_.empty() && bytes_asked_ + cost > here.limits.in_flight()) return;
    bytes_asked_ += cost;
    asked_.push_back({here.state->charge(cost)});
    unanswered_[{next.member, next.share, next.fragment}] = &asked_.back();
    // A staging buffer takes two more messages.
    const bool may_stage =
        cost >= file_channels::large_message && here.channels.shares_memory(next.member);
    const message_kind kind = may_stage ? message_kind::ask_nearby : message_kind::ask;
    here.channels.send(next.member, here.channels.draft({kind, next.share, next.fragment}),
                       may_stage ? route::direct : route::sparse);
  }
}

void window_writer::on_fragment(std::shared_ptr<const arrival> message) {
  const message_header& head = message->head();
  const auto asked = unanswered_.extract({message->sender(), head.share, head.fragment});
  if (!asked) odeon::detail::reader::reject("a fragment comes that nobody has asked for");
  asked.mapped()->answer = std::move(message);
}

bool window_writer::take(const contribution& next) {
  if (next.member == work_.here.member) {
    const fragmented_requests& requests = filling_->part->requests;
    requests.walk(requests.fragments()[next.fragment],
                  [&](const request& owner, const stripe& runs) {
                    filling_->put(runs, as_source(in_memory(owner, runs)));
                  });
    return true;
  }
  asked_fragment& asked = asked_.front();
  if (!asked.answer || asked.is_copying) return false;
  if (asked.answer->head().kind == message_kind::fragment) {
    put(next, asked.answer->body());
  } else if (!take_staged(next, asked)) {
    return false;
  }
  bytes_asked_ -= asked.room.size();
  asked_.pop_front();
  ask_ahead();
  return true;
}

bool window_writer::take_staged(const contribution& theirs, asked_fragment& asked) {
  aggregator_state& here = work_.here;
  const staged_place place = place_in(*asked.answer);
  if (place.size > asked.room.size()) odeon::detail::reader::reject("a fragment passes its claim");
  runtime& rt = here.support.host().face();
  const result<> used = odeon::detail::attempt<void>([&] {
    const fabric::bytes packed = asked.copy ? fabric::bytes{*asked.copy} : rt.local(place.start);
    if (!packed.empty()) put(theirs, packed.first(place.size));
  });
  // It cannot be mapped, or its rank has gone meanwhile and left zeros. Then the copy fails.
  if (!asked.copy && rt.local(place.start).empty()) {
    asked.copy = std::make_shared<std::vector<std::byte>>(place.size);
    asked.is_copying = true;
    auto tell = [to = here.mailbox, kept = asked.copy](result<> outcome) {
      to.send(copied_atom::value, std::move(outcome));
    };
    rt.get(place.start, std::span{*asked.copy},
           odeon::detail::callback_at{any_thread{}, std::move(tell)});
    return false;
  }
  used.value();
  fabric::buffer out =
      here.channels.draft({message_kind::taken, theirs.share, theirs.fragment}, sizeof place);
  append_value(out, place);
  here.channels.send(theirs.member, std::move(out), route::direct);
  return true;
}

void window_writer::put(const contribution& theirs, fabric::bytes packed) {
  const share& part = *filling_->part;
  unpack(packed, part.requests.grid().window(theirs.window).begin, theirs.reach,
         part.facts.element_size(), [&](const stripe& runs, const std::byte* elements) {
           filling_->put(runs, {elements, part.facts.stored, runs.length});
         });
}

void window_writer::store() {
  const std::shared_ptr<window> filled = std::exchange(filling_, nullptr);
  if (work_.trouble) return;
  at_disk_[next_duty_] = filled;
  if (filled->part->facts.way != access::plain) {
    work_.on_disk(packed_atom::value, next_duty_,
                  [filled] { return work_result{.chunks = to_parcels(*filled)}; });
  } else if (!work_.here.file) {
    work_.ask_owner(written_atom::value, next_duty_, request_to_write(*filled));
  } else {
    work_.on_disk(written_atom::value, next_duty_,
                  [file = work_.here.file, filled, may_sieve = !work_.plan->is_alone] {
                    return work_result{write_window(*file, *filled, may_sieve)};
                  });
  }
}

void window_writer::on_packed(work_report& report) {
  if (!report.outcome) return on_written(report);
  const layout& facts = work_.plan->duties[report.duty].part->facts;
  work_.ask_owner(written_atom::value, report.duty,
                  {metadata_request::kind::store,
                   facts.id,
                   facts.shape,
                   {},
                   std::move(report.outcome->chunks)});
}

}  // namespace odeon::io::detail
