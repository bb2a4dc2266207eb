#include "move/window_reader.hpp"

#include <algorithm>

#include "move/relay.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

metadata_request request_for(const window& target) {
  const share& part = *target.part;
  if (part.facts.way == access::plain) return request_to_read(target);
  const std::uint64_t elements = part.requests.grid().chunk_size();
  metadata_request wanted{metadata_request::kind::fetch, part.facts.id, part.facts.shape};
  for (std::uint64_t begin = target.range.begin; begin < target.range.end; begin += elements)
    wanted.chunks.push_back({begin / elements});
  return wanted;
}

void copy_out(const contribution& own, window& source) {
  const fragmented_requests& requests = source.part->requests;
  requests.walk(requests.fragments()[own.fragment], [&](const request& owner, const stripe& runs) {
    copy_runs(as_source(source.runs_of(runs)), in_memory(owner, runs), runs.length, runs.count);
  });
}

}  // namespace

void window_reader::advance() {
  const std::vector<duty>& duties = work_.plan->duties;
  for (;;) {
    while (next_duty_ < duties.size() && work_.has_room_for_duty(windows_.size()))
      begin(next_duty_++);
    if (windows_.empty()) return;
    const auto& [index, oldest] = *windows_.begin();
    if (!oldest.is_loaded || !hand_out(duties[index], *oldest.elements)) return;
    windows_.erase(windows_.begin());
    next_to_ask_ = 0;
  }
}

void window_reader::begin(std::size_t duty) {
  if (work_.try_direct(duty)) return;
  const std::shared_ptr<window> target = work_.new_window(work_.plan->duties[duty]);
  windows_[duty] = {target};
  if (work_.trouble || (target->part->facts.way == access::plain && work_.here.file))
    return load(duty, {});
  work_.ask_owner(fetched_atom::value, duty, request_for(*target));
}

void window_reader::on_fetched(work_report& report) {
  load(report.duty, report.outcome ? std::move(report.outcome->chunks) : std::vector<parcel>{});
}

void window_reader::load(std::size_t duty, std::vector<parcel> chunks) {
  if (work_.trouble) return mark_loaded(duty);
  auto work = [file = work_.here.file, target = windows_.at(duty).elements,
               chunks = std::move(chunks)] {
    if (target->part->facts.way != access::plain) {
      from_parcels(chunks, *target);
    } else {
      file ? read_window(*file, *target) : take_relayed(chunks, *target);
    }
    return work_result{};
  };
  work_.on_disk(loaded_atom::value, duty, std::move(work));
}

void window_reader::on_loaded(const work_report& report) {
  mark_loaded(report.duty);
}

void window_reader::mark_loaded(std::size_t duty) {
  held_window& held = windows_.at(duty);
  held.is_loaded = true;
  if (work_.trouble) std::ranges::fill(held.elements->bytes_of(held.elements->range), std::byte{0});
}

void window_reader::on_read_request(std::shared_ptr<const arrival> message) {
  const auto asked = unanswered_.extract({message->sender(), message->head().fragment});
  if (!asked) odeon::detail::reader::reject("a read request comes that nobody has asked for");
  to_grant_.emplace_back(std::move(message), asked.mapped());
}

bool window_reader::hand_out(const duty& job, window& source) {
  aggregator_state& here = work_.here;
  for (; !to_grant_.empty(); to_grant_.pop_front()) {
    const auto& [read_request, theirs] = to_grant_.front();
    if (!here.channels.has_room(work_.cost_of(*theirs, true))) break;
    grant(*read_request, *theirs, source);
    bytes_asked_ -= work_.cost_of(*theirs, false);
  }
  for (; next_to_ask_ < job.contributions.size(); ++next_to_ask_) {
    const contribution& next = job.contributions[next_to_ask_];
    if (next.member == here.member) {
      copy_out(next, source);
      continue;
    }
    const std::uint64_t cost = work_.cost_of(next, false);
    if (bytes_asked_ != 0 && bytes_asked_ + cost > here.limits.window) return false;
    bytes_asked_ += cost;
    unanswered_[{next.member, next.fragment}] = &next;
    here.channels.send(next.member,
                       here.channels.draft({message_kind::ask, next.share, next.fragment}));
  }
  return bytes_asked_ == 0;
}

void window_reader::grant(const arrival& read_request, const contribution& theirs, window& source) {
  file_channels& channels = work_.here.channels;
  const layout& facts = source.part->facts;
  const std::size_t size = facts.element_size();
  fabric::buffer out = channels.draft({message_kind::elements, theirs.share, theirs.fragment},
                                      theirs.elements * size);
  std::uint64_t left = theirs.elements;
  unpack(read_request.body(), source.part->requests.grid().window(theirs.window).begin,
         theirs.reach, 0, [&](const stripe& runs, const std::byte*) {
           const std::uint64_t elements = runs.count * runs.length;
           if (elements > left)
             odeon::detail::reader::reject("a read request is larger than its claim");
           left -= elements;
           const std::size_t at = out.size();
           out.resize(at + elements * size);
           copy_runs(as_source(source.runs_of(runs)), {out.data() + at, facts.stored, runs.length},
                     runs.length, runs.count);
         });
  channels.send(theirs.member, std::move(out));
}

}  // namespace odeon::io::detail
