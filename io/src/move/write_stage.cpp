#include "move/mover.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

/// An aggregator asks for each portion when it has room, and so never has more than it can hold.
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

  task<> answer_asks() {
    for (std::size_t left = plan->asks_expected; left > 0; --left) {
      const letter asked = co_await here.post.next(letter_kind::ask);
      const std::pair<const share&, const portion&> found = plan->find(asked.head);
      const layout& facts = found.first.facts;
      const std::uint64_t cost = found.second.cost(facts.element_size());
      co_await here.post.room_for(cost, here.limits.in_flight());
      fabric::buffer out =
          here.post.draft({letter_kind::portion, asked.head.share, asked.head.portion}, cost);
      const std::uint64_t pieces =
          pack(found.first.requests, found.second, facts.stored, true, out);
      here.state->count({found.second.elements * facts.element_size(), pieces});
      here.post.send(asked.sender(), std::move(out));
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
      ask(next);
    }
  }

  task<> take(const contribution& each, window& into) {
    const share& part = *into.part;
    if (each.rank == here.rank()) {
      part.requests.walk(part.requests.portions()[each.portion],
                         [&](const request& owner, const stripe& runs) {
                           into.put(runs, as_source(in_memory(owner, runs)));
                         });
      co_return;
    }
    const letter arrived = co_await here.post.next(letter_kind::portion, each.rank);
    if (arrived.head.share != each.share || arrived.head.portion != each.portion)
      odeon::detail::reader::reject("a portion comes out of turn");
    unpack(arrived.body(), part.requests.grid().window(each.window).begin, each.reach,
           part.facts.element_size(), [&](const stripe& runs, const std::byte* elements) {
             into.put(runs, {elements, part.facts.stored, runs.length});
           });
    bytes_asked_ -= asked_.front().size();
    asked_.pop_front();
    ask_ahead();
  }

  task<> store(std::shared_ptr<window> filled) {
    if (trouble) co_return;
    const share& part = *filled->part;
    if (part.facts.way == access::plain) {
      auto work = [file = here.file, kept = plan, filled = std::move(filled)] {
        return write_window(*file, *filled, !kept->is_alone);
      };
      future<file_statistics> written = here.on_disk(disk_lane::data, std::move(work));
      co_return co_await settle(part, std::move(written));
    }
    future<std::vector<parcel>> packed =
        here.on_disk(disk_lane::data, [kept = plan, filled] { return to_parcels(*filled); });
    errand wanted{errand::kind::store, part.facts.id, part.facts.shape};
    wanted.chunks = co_await std::move(packed);
    task<findings> asked = here.ask_keeper(std::move(wanted));
    const findings found = co_await std::move(asked);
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
  parts.push_back(writer.answer_asks());
  co_return co_await writer.run(std::move(parts));
}

}  // namespace odeon::io::detail
