#include "move/mover.hpp"

#include "move/direct.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {

task<fault> mover::run(std::vector<task<>> parts) {
  std::vector<future<>> running;
  running.reserve(parts.size());
  for (task<>& each : parts) running.push_back(here.beside(std::move(each)));
  for (const future<>& each : running) co_await each;
  for (const future<>& each : windows_under_way) co_await each;
  for (const future<>& each : direct_under_way_) co_await each;
  if (const std::optional<error>& cause = here.post.ending()) throw error{*cause};
  co_return trouble;
}

task<bool> mover::try_direct(const duty& job) {
  // They take next to no memory, and the disk has work for as long as the worker computes.
  constexpr std::size_t most_under_way = 64;
  if (!here.file) co_return false;
  const bool is_read = plan->what == stage::kind::reads;
  std::vector<segment> segments = direct_segments(job, here.rank(), is_read);
  if (segments.empty()) co_return false;
  if (direct_under_way_.size() == most_under_way) {
    co_await direct_under_way_.front();
    direct_under_way_.pop_front();
  }
  if (trouble || here.post.ending()) co_return true;
  memory_meter::charge held = here.state->charge(segments.capacity() * sizeof(segment));
  auto work = [file = here.file, kept = plan, facts = &job.part->facts, is_read,
               held = std::move(held), segments = std::move(segments)] {
    return is_read ? read_segments(*file, segments, *facts) : write_segments(*file, segments);
  };
  direct_under_way_.push_back(
      here.beside(settle(*job.part, here.on_disk(disk_lane::data, std::move(work)))));
  co_return true;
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

void mover::ask(const contribution& theirs, message_kind how) {
  here.post.send(theirs.rank, here.post.draft({how, theirs.share, theirs.fragment}));
}

task<> mover::settle(const share& part, future<file_statistics> work) {
  const result<file_statistics> done = co_await std::move(work).result();
  done ? here.state->count(*done) : fail(part, on_rank(here.rank(), done.error()));
}

void mover::fail(const share& part, const error& cause) {
  trouble.add(fault_of(about_dataset(part.name, cause), plan->what != stage::kind::reads));
}

}  // namespace odeon::io::detail
