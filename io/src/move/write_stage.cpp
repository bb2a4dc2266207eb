#include "move/handover.hpp"
#include "move/mover.hpp"
#include "move/relay.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

/// An aggregator asks for each fragment when it has room, and so never has more than it can hold.
class stage_writer : public mover {
 public:
  using mover::mover;

  /// One window fills while the last is written.
  task<> aggregate() {
    for (const duty& job : plan->duties) {
      ask_ahead();
      if (co_await try_direct(job)) continue;
      if (windows_under_way.size() == 2) {
        co_await windows_under_way.front();
        windows_under_way.pop_front();
      }
      if (here.post.ending()) break;
      std::shared_ptr<window> filled = new_window(job);
      filled->written.reset(filled->range.end - filled->range.begin);
      for (const contribution& each : job.contributions) co_await take(each, *filled);
      windows_under_way.push_back(here.beside(store(std::move(filled))));
    }
  }

 private:
  void ask_ahead() {
    for (; next_to_ask_ < plan->contributions.size(); ++next_to_ask_) {
      const contribution& next = plan->contributions[next_to_ask_];
      if (next.rank == here.rank()) continue;
      const std::uint64_t cost = cost_of(next, true);
      if (!asked_.empty() && bytes_asked_ + cost > here.limits.in_flight()) return;
      bytes_asked_ += cost;
      asked_.push_back(here.state->charge(cost));
      // A staging buffer takes two more messages.
      constexpr std::uint64_t least_to_stage = 32 << 10;
      const bool may_stage = cost >= least_to_stage && here.post.is_nearby(next.rank);
      ask(next, may_stage ? message_kind::ask_nearby : message_kind::ask);
    }
  }

  task<> take(const contribution& each, window& into) {
    const share& part = *into.part;
    if (each.rank == here.rank()) {
      part.requests.walk(part.requests.fragments()[each.fragment],
                         [&](const request& owner, const stripe& runs) {
                           into.put(runs, as_source(in_memory(owner, runs)));
                         });
      co_return;
    }
    const std::function<void(fabric::bytes)> put = [&](fabric::bytes packed) {
      unpack(packed, part.requests.grid().window(each.window).begin, each.reach,
             part.facts.element_size(), [&](const stripe& runs, const std::byte* elements) {
               into.put(runs, {elements, part.facts.stored, runs.length});
             });
    };
    co_await receive_fragment(here, each, asked_.front().size(), put);
    bytes_asked_ -= asked_.front().size();
    asked_.pop_front();
    ask_ahead();
  }

  task<> store(std::shared_ptr<window> filled) {
    if (trouble) co_return;
    const share& part = *filled->part;
    metadata_request wanted{metadata_request::kind::store, part.facts.id, part.facts.shape};
    if (part.facts.way != access::plain) {
      future<std::vector<parcel>> packed =
          here.on_disk(disk_lane::data, [kept = plan, filled] { return to_parcels(*filled); });
      wanted.chunks = co_await std::move(packed);
    } else if (!here.file) {
      wanted = request_to_write(*filled);
    } else {
      auto work = [file = here.file, kept = plan, filled = std::move(filled)] {
        return write_window(*file, *filled, !kept->is_alone);
      };
      future<file_statistics> written = here.on_disk(disk_lane::data, std::move(work));
      co_return co_await settle(part, std::move(written));
    }
    task<metadata_reply> asked = here.ask_owner(std::move(wanted));
    const metadata_reply found = co_await std::move(asked);
    if (found.trouble) fail(part, found.trouble.as_error());
  }

  std::size_t next_to_ask_ = 0;
  std::deque<memory_meter::charge> asked_;
  std::uint64_t bytes_asked_ = 0;
};

}  // namespace

task<fault> write_stage(site& here, std::shared_ptr<const stage> plan) {
  stage_writer writer{here, std::move(plan)};
  std::vector<task<>> parts;
  parts.push_back(writer.aggregate());
  parts.push_back(hand_over_fragments(here, *writer.plan));
  co_return co_await writer.run(std::move(parts));
}

}  // namespace odeon::io::detail
