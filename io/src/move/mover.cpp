#include "move/mover.hpp"

#include "move/direct.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {

void mover::ask_owner(caf::atom_value what, std::size_t duty, metadata_request wanted) {
  auto report = [duty](result<metadata_reply>&& found) {
    if (!found) return work_report{duty, found.error()};
    if (found->trouble) return work_report{duty, found->trouble.as_error()};
    return work_report{duty, work_result{.chunks = std::move(found->chunks)}};
  };
  // A call of one rank must not wait for ranks that take no part in it.
  const route way = plan->is_alone ? route::direct : route::sparse;
  completion<metadata_reply> done = here.mailbox.expect<metadata_reply>(what, report);
  ++work_under_way_;
  here.metadata.ask({std::move(wanted), way, std::move(done)});
}

void mover::settle(const work_report& report) {
  --work_under_way_;
  if (report.outcome) return here.state->count(report.outcome->counts);
  trouble.add(fault_of(about_dataset(plan->duties[report.duty].part->name, report.outcome.error()),
                       plan->what != stage::kind::reads));
}

bool mover::has_room_for_duty(std::size_t windows) const noexcept {
  // Direct duties take next to no memory, and the disk has work for as long as the worker computes.
  constexpr std::size_t most_under_way = 64;
  // One window is at the disk while the other is filled or handed out.
  return windows < 2 && work_under_way_ < most_under_way;
}

bool mover::try_direct(std::size_t duty) {
  if (!here.file) return false;
  const bool is_read = plan->what == stage::kind::reads;
  std::vector<segment> segments = direct_segments(plan->duties[duty], here.member, is_read);
  if (segments.empty()) return false;
  if (trouble) return true;
  memory_meter::charge held = here.state->charge(segments.capacity() * sizeof(segment));
  on_disk(moved_atom::value, duty,
          [file = here.file, facts = &plan->duties[duty].part->facts, is_read,
           held = std::move(held), segments = std::move(segments)] {
            return work_result{is_read ? read_segments(*file, segments, *facts)
                                       : write_segments(*file, segments)};
          });
  return true;
}

std::shared_ptr<window> mover::new_window(const duty& job) const {
  const layout& facts = job.part->facts;
  const interval range =
      facts.way == access::plain ? job.reach : job.part->requests.grid().chunks_around(job.reach);
  const std::uint64_t elements = range.end - range.begin;
  fabric::buffer buffer =
      here.support.host().net().endpoint().buffers().take(elements * facts.element_size());
  // Its parcels take as much again.
  const std::uint64_t size = buffer.capacity() * (facts.way == access::plain && here.file ? 1 : 2);
  return std::make_shared<window>(
      window{job.part, range, std::move(buffer), here.state->charge(size + elements / 8)});
}

std::uint64_t mover::cost_of(const contribution& theirs, bool with_elements) const noexcept {
  constexpr std::uint64_t headers = 256;
  const std::size_t size = with_elements ? plan->shares[theirs.share].facts.element_size() : 0;
  return theirs.elements * size + theirs.stripes * sizeof(packed_stripe) + headers;
}

}  // namespace odeon::io::detail
