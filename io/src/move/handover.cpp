#include "move/handover.hpp"

#include <cstring>

#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

staged_place place_in(const agent_message& about) {
  staged_place place{};
  odeon::detail::reader{about.body()}.read(&place, sizeof place);
  if (place.size == 0 || place.size > place.start.size())
    odeon::detail::reader::reject("a fragment leaves its staging buffer");
  return place;
}

void answer_with_place(site& here, const agent_message& about, message_kind kind,
                       const staged_place& place) {
  fabric::buffer out = here.post.draft({kind, about.head.share, about.head.fragment}, sizeof place);
  out.resize(sizeof(message_header) + sizeof place);
  std::memcpy(out.data() + sizeof(message_header), &place, sizeof place);
  here.post.send(about.sender(), std::move(out));
}

/// It never waits for room, which aggregators that wait for each other's ranks might not make.
bool try_stage(site& here, const agent_message& asked, const share& part, const fragment& wanted) {
  while (const std::optional<agent_message> taken = here.post.try_next(message_kind::taken))
    here.fragments.give_back(place_in(*taken).start);
  const std::size_t size = part.facts.element_size();
  const auto start = here.fragments.take(wanted.cost(size), here.limits.in_flight());
  if (!start) return false;
  const std::optional<packed_size> made =
      try_pack(part.requests, wanted, part.facts.stored,
               here.support.host().face().local(*start).first(wanted.cost(size)));
  if (!made) {
    here.fragments.give_back(*start);
    return false;
  }
  here.state->count({wanted.elements * size, made->stripes});
  answer_with_place(here, asked, message_kind::staged, {*start, made->bytes});
  return true;
}

}  // namespace

task<> hand_over_fragments(site& here, const stage& plan) {
  for (std::size_t left = plan.asks_expected; left > 0; --left) {
    const agent_message asked = co_await here.post.next(message_kind::ask);
    const std::pair<const share&, const fragment&> found = plan.find(asked.head);
    if (asked.head.kind == message_kind::ask_nearby &&
        try_stage(here, asked, found.first, found.second))
      continue;
    const layout& facts = found.first.facts;
    const std::uint64_t cost = found.second.cost(facts.element_size());
    co_await here.post.room_for(cost, here.limits.in_flight());
    fabric::buffer out =
        here.post.draft({message_kind::fragment, asked.head.share, asked.head.fragment}, cost);
    const std::uint64_t pieces = pack(found.first.requests, found.second, facts.stored, true, out);
    here.state->count({found.second.elements * facts.element_size(), pieces});
    here.post.send(asked.sender(), std::move(out));
  }
  while (!here.fragments.empty()) {
    const agent_message taken = co_await here.post.next(message_kind::taken);
    here.fragments.give_back(place_in(taken).start);
  }
}

task<> receive_fragment(site& here, const contribution& theirs, std::uint64_t most,
                        const std::function<void(fabric::bytes)>& use) {
  const agent_message arrived = co_await here.post.next(message_kind::fragment, theirs.rank);
  if (arrived.head.share != theirs.share || arrived.head.fragment != theirs.fragment)
    odeon::detail::reader::reject("a fragment comes out of turn");
  if (arrived.head.kind == message_kind::fragment) co_return use(arrived.body());

  const staged_place place = place_in(arrived);
  if (place.size > most) odeon::detail::reader::reject("a fragment passes its claim");
  runtime& rt = here.support.host().face();
  const result<> used = odeon::detail::attempt<void>([&] {
    if (const fabric::bytes mapped = rt.local(place.start); !mapped.empty())
      use(mapped.first(place.size));
  });
  // It cannot be mapped, or its rank has gone meanwhile and left zeros. In that case this fails.
  if (rt.local(place.start).empty()) {
    std::vector<std::byte> copy(place.size);
    co_await rt.get(place.start, std::span{copy});
    use(copy);
  } else {
    used.value();
  }
  answer_with_place(here, arrived, message_kind::taken, place);
}

}  // namespace odeon::io::detail
