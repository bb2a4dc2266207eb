#include "move/contributor.hpp"

#include "select/packing.hpp"

namespace odeon::io::detail {

void contributor::on_ask(const arrival& ask) {
  if (asks_to_come_ == 0) odeon::detail::reader::reject("an ask comes that no claim has invited");
  --asks_to_come_;
  unanswered_.push_back(ask.head());
}

void contributor::advance() {
  for (; !unanswered_.empty(); unanswered_.pop_front()) {
    const message_header& ask = unanswered_.front();
    // A write never waits for the staging buffer, in which aggregators that wait for each other's
    // ranks might make no room.
    const bool is_answered =
        work_.plan->what == stage::kind::reads
            ? try_request(ask)
            : (ask.kind == message_kind::ask_nearby && try_stage(ask)) || try_send_fragment(ask);
    if (!is_answered) return;
  }
}

bool contributor::try_stage(const message_header& ask) {
  aggregator_state& here = work_.here;
  const auto [part, wanted] = work_.plan->find(ask);
  const std::size_t size = part.facts.element_size();
  const auto start = here.staging.take(wanted.cost(size), here.limits.in_flight());
  if (!start) return false;
  const std::optional<packed_size> made =
      try_pack(part.requests, wanted, part.facts.stored,
               here.support.host().face().local(*start).first(wanted.cost(size)));
  if (!made) {
    here.staging.give_back(*start);
    return false;
  }
  here.state->count({wanted.elements * size, made->stripes});
  fabric::buffer out =
      here.channels.draft({message_kind::staged, ask.share, ask.fragment}, sizeof(staged_place));
  append_value(out, staged_place{*start, made->bytes});
  here.channels.send(static_cast<int>(ask.sender), std::move(out), route::direct);
  return true;
}

bool contributor::try_send_fragment(const message_header& ask) {
  aggregator_state& here = work_.here;
  const auto [part, wanted] = work_.plan->find(ask);
  const std::size_t size = part.facts.element_size();
  if (!here.channels.has_room(wanted.cost(size))) return false;
  fabric::buffer out =
      here.channels.draft({message_kind::fragment, ask.share, ask.fragment}, wanted.cost(size));
  const std::uint64_t stripes = pack(part.requests, wanted, part.facts.stored, true, out);
  here.state->count({wanted.elements * size, stripes});
  here.channels.send(static_cast<int>(ask.sender), std::move(out));
  return true;
}

bool contributor::try_request(const message_header& ask) {
  aggregator_state& here = work_.here;
  const auto [part, wanted] = work_.plan->find(ask);
  const std::size_t size = part.facts.element_size();
  const std::uint64_t cost = wanted.cost(size);
  if (!requested_.empty() && bytes_requested_ + cost > here.limits.in_flight()) return false;
  bytes_requested_ += cost;
  requested_[{ask.share, ask.fragment}] = here.state->charge(cost);
  fabric::buffer out =
      here.channels.draft({message_kind::read_request, ask.share, ask.fragment}, wanted.cost(0));
  const std::uint64_t stripes = pack(part.requests, wanted, part.facts.stored, false, out);
  here.state->count({wanted.elements * size, stripes});
  here.channels.send(static_cast<int>(ask.sender), std::move(out));
  return true;
}

void contributor::on_elements(const arrival& elements) {
  const auto room = requested_.extract({elements.head().share, elements.head().fragment});
  if (!room) odeon::detail::reader::reject("elements come that nobody has asked for");
  const std::pair<const share&, const fragment&> found = work_.plan->find(elements.head());
  const layout& facts = found.first.facts;
  odeon::detail::reader in{elements.body()};
  found.first.requests.walk(found.second, [&](const request& owner, const stripe& runs) {
    const fabric::bytes stored = in.take(runs.count * runs.length * facts.element_size());
    copy_runs({stored.data(), facts.stored, runs.length}, in_memory(owner, runs), runs.length,
              runs.count);
  });
  in.expect_end();
  bytes_requested_ -= room.mapped().size();
}

}  // namespace odeon::io::detail
