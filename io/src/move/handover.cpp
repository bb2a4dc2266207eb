#include "move/handover.hpp"

#include <cstring>

#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

shelf_place place_in(const letter& about) {
  shelf_place place{};
  odeon::detail::reader{about.body()}.read(&place, sizeof place);
  if (place.size == 0 || place.size > place.start.size())
    odeon::detail::reader::reject("a portion leaves its shelf");
  return place;
}

void answer_with_place(site& here, const letter& about, letter_kind kind,
                       const shelf_place& place) {
  fabric::buffer out = here.post.draft({kind, about.head.share, about.head.portion}, sizeof place);
  out.resize(sizeof(letterhead) + sizeof place);
  std::memcpy(out.data() + sizeof(letterhead), &place, sizeof place);
  here.post.send(about.sender(), std::move(out));
}

/// It never waits for room, which aggregators that wait for each other's ranks might not make.
bool try_shelve(site& here, const letter& asked, const share& part, const portion& wanted) {
  while (const std::optional<letter> taken = here.post.try_next(letter_kind::taken))
    here.portions.give_back(place_in(*taken).start);
  const std::size_t size = part.facts.element_size();
  const auto start = here.portions.take(wanted.cost(size), here.limits.in_flight());
  if (!start) return false;
  const std::optional<packed_size> made =
      try_pack(part.requests, wanted, part.facts.stored,
               here.support.host().face().local(*start).first(wanted.cost(size)));
  if (!made) {
    here.portions.give_back(*start);
    return false;
  }
  here.state->count({wanted.elements * size, made->stripes});
  answer_with_place(here, asked, letter_kind::shelved, {*start, made->bytes});
  return true;
}

}  // namespace

task<> hand_over_portions(site& here, const stage& plan) {
  for (std::size_t left = plan.asks_expected; left > 0; --left) {
    const letter asked = co_await here.post.next(letter_kind::ask);
    const std::pair<const share&, const portion&> found = plan.find(asked.head);
    if (asked.head.kind == letter_kind::ask_nearby &&
        try_shelve(here, asked, found.first, found.second))
      continue;
    const layout& facts = found.first.facts;
    const std::uint64_t cost = found.second.cost(facts.element_size());
    co_await here.post.room_for(cost, here.limits.in_flight());
    fabric::buffer out =
        here.post.draft({letter_kind::portion, asked.head.share, asked.head.portion}, cost);
    const std::uint64_t pieces = pack(found.first.requests, found.second, facts.stored, true, out);
    here.state->count({found.second.elements * facts.element_size(), pieces});
    here.post.send(asked.sender(), std::move(out));
  }
  while (!here.portions.empty()) {
    const letter taken = co_await here.post.next(letter_kind::taken);
    here.portions.give_back(place_in(taken).start);
  }
}

task<> receive_portion(site& here, const contribution& theirs, std::uint64_t most,
                       const std::function<void(fabric::bytes)>& use) {
  const letter arrived = co_await here.post.next(letter_kind::portion, theirs.rank);
  if (arrived.head.share != theirs.share || arrived.head.portion != theirs.portion)
    odeon::detail::reader::reject("a portion comes out of turn");
  if (arrived.head.kind == letter_kind::portion) co_return use(arrived.body());

  const shelf_place place = place_in(arrived);
  if (place.size > most) odeon::detail::reader::reject("a portion passes its claim");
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
  answer_with_place(here, arrived, letter_kind::taken, place);
}

}  // namespace odeon::io::detail
