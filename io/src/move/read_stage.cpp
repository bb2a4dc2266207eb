#include <map>

#include "move/mover.hpp"
#include "move/relay.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

/// An aggregator asks only about a window that it has, and answers read requests in any order. So a
/// rank that waits for room to send one never waits, through others, for itself.
class stage_reader : public mover {
 public:
  using mover::mover;

  /// One window is read while the last is handed out.
  task<> aggregate() {
    for (const duty& job : plan->duties) {
      if (co_await try_direct(job)) continue;
      if (here.post.ending()) break;
      std::shared_ptr<window> next = new_window(job);
      windows_under_way.push_back(here.beside(load(next)));
      loading_.emplace_back(&job, std::move(next));
      if (loading_.size() == 2) co_await hand_out_oldest();
    }
    while (!loading_.empty()) co_await hand_out_oldest();
  }

  task<> answer_asks() {
    for (std::size_t left = plan->asks_expected; left > 0; --left) {
      const agent_message asked = co_await here.post.next(message_kind::ask);
      const std::pair<const share&, const fragment&> found = plan->find(asked.head);
      const layout& facts = found.first.facts;
      const std::uint64_t cost = found.second.cost(facts.element_size());
      while (!requested_.empty() && bytes_requested_ + cost > here.limits.in_flight())
        co_await here.post.change();
      bytes_requested_ += cost;
      requested_[{asked.head.share, asked.head.fragment}] = here.state->charge(cost);
      fabric::buffer out =
          here.post.draft({message_kind::read_request, asked.head.share, asked.head.fragment},
                          found.second.cost(0));
      const std::uint64_t pieces =
          pack(found.first.requests, found.second, facts.stored, false, out);
      here.state->count({found.second.elements * facts.element_size(), pieces});
      here.post.send(asked.sender(), std::move(out));
    }
  }

  task<> take_elements() {
    for (std::size_t left = plan->asks_expected; left > 0; --left) {
      const agent_message arrived = co_await here.post.next(message_kind::elements);
      const auto read_request = requested_.extract({arrived.head.share, arrived.head.fragment});
      if (!read_request) odeon::detail::reader::reject("elements come that nobody has asked for");
      const std::pair<const share&, const fragment&> found = plan->find(arrived.head);
      const layout& facts = found.first.facts;
      odeon::detail::reader in{arrived.body()};
      found.first.requests.walk(found.second, [&](const request& owner, const stripe& runs) {
        const fabric::bytes elements = in.take(runs.count * runs.length * facts.element_size());
        copy_runs({elements.data(), facts.stored, runs.length}, in_memory(owner, runs), runs.length,
                  runs.count);
      });
      in.expect_end();
      bytes_requested_ -= read_request.mapped().size();
      here.post.wake();
    }
  }

 private:
  task<> load(std::shared_ptr<window> target) {
    const share& part = *target->part;
    std::vector<parcel> chunks;
    if ((part.facts.way != access::plain || !here.file) && !trouble)
      chunks = co_await fetch(*target);
    if (!trouble) {
      auto work = [file = here.file, kept = plan, target, chunks = std::move(chunks)] {
        if (target->part->facts.way != access::plain) {
          from_parcels(chunks, *target);
        } else {
          file ? read_window(*file, *target) : take_relayed(chunks, *target);
        }
        return file_statistics{};
      };
      future<file_statistics> loaded = here.on_disk(disk_lane::data, std::move(work));
      co_await settle(part, std::move(loaded));
    }
    if (trouble) std::ranges::fill(target->bytes_of(target->range), std::byte{0});
  }

  task<std::vector<parcel>> fetch(const window& target) {
    const share& part = *target.part;
    const std::uint64_t elements = part.requests.grid().chunk_size();
    metadata_request wanted{metadata_request::kind::fetch, part.facts.id, part.facts.shape};
    if (part.facts.way == access::plain) {
      wanted = request_to_read(target);
    } else {
      for (std::uint64_t begin = target.range.begin; begin < target.range.end; begin += elements)
        wanted.chunks.push_back({begin / elements});
    }
    task<metadata_reply> asked = here.ask_owner(std::move(wanted));
    metadata_reply found = co_await std::move(asked);
    if (found.trouble) fail(part, found.trouble.as_error());
    co_return std::move(found.chunks);
  }

  task<> hand_out_oldest() {
    co_await windows_under_way.front();
    windows_under_way.pop_front();
    const std::span<const contribution> all = loading_.front().first->contributions;
    const std::shared_ptr<window> source = std::move(loading_.front().second);
    loading_.pop_front();
    if (here.post.ending()) co_return;

    std::map<std::pair<int, std::uint64_t>, const contribution*> asked;
    std::uint64_t bytes_asked = 0;
    for (auto next = all.begin(); next != all.end() || !asked.empty();) {
      if (next != all.end() && next->rank == here.rank()) {
        copy_out(*next++, *source);
      } else if (next != all.end() &&
                 (asked.empty() || bytes_asked + cost_of(*next, false) <= here.limits.window)) {
        bytes_asked += cost_of(*next, false);
        asked[{next->rank, next->fragment}] = &*next;
        ask(*next++);
      } else {
        const agent_message read_request = co_await here.post.next(message_kind::read_request);
        const auto found = asked.extract({read_request.sender(), read_request.head.fragment});
        if (!found) odeon::detail::reader::reject("a read request comes that nobody has asked for");
        bytes_asked -= cost_of(*found.mapped(), false);
        co_await here.post.room_for(cost_of(*found.mapped(), true), here.limits.in_flight());
        grant(read_request, *found.mapped(), *source);
      }
    }
  }

  static void copy_out(const contribution& own, window& source) {
    const fragmented_requests& requests = source.part->requests;
    requests.walk(requests.fragments()[own.fragment], [&](const request& owner,
                                                          const stripe& runs) {
      copy_runs(as_source(source.runs_of(runs)), in_memory(owner, runs), runs.length, runs.count);
    });
  }

  void grant(const agent_message& read_request, const contribution& theirs, window& source) {
    const layout& facts = source.part->facts;
    const std::size_t size = facts.element_size();
    fabric::buffer out = here.post.draft({message_kind::elements, theirs.share, theirs.fragment},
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
             copy_runs(as_source(source.runs_of(runs)),
                       {out.data() + at, facts.stored, runs.length}, runs.length, runs.count);
           });
    here.post.send(theirs.rank, std::move(out));
  }

  /// In step with `windows_under_way`.
  std::deque<std::pair<const duty*, std::shared_ptr<window>>> loading_;
  /// By share and fragment.
  std::map<std::pair<std::uint32_t, std::uint64_t>, memory_meter::charge> requested_;
  std::uint64_t bytes_requested_ = 0;
};

}  // namespace

task<fault> read_stage(site& here, std::shared_ptr<const stage> plan) {
  stage_reader reader{here, std::move(plan)};
  std::vector<task<>> parts;
  parts.push_back(reader.aggregate());
  parts.push_back(reader.answer_asks());
  parts.push_back(reader.take_elements());
  co_return co_await reader.run(std::move(parts));
}

}  // namespace odeon::io::detail
