#include "checkpoint/pieces.hpp"

#include <fmt/format.h>

#include <limits>

#include "odeon/runtime/detail/rank/io_support.hpp"

namespace odeon::io::detail {
namespace {

using odeon::detail::attempt;
using odeon::detail::element_core;
using odeon::detail::reader;
using odeon::detail::writer;

template <class Write>
std::vector<std::uint8_t> encoded(runtime& rt, const Write& write) {
  fabric::buffer bytes =
      odeon::detail::io_support{rt.world()}.host().net().endpoint().buffers().take(0);
  writer out{bytes, std::numeric_limits<std::int64_t>::max()};
  write(out);
  const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

template <class Read>
void decode_whole(const std::vector<std::uint8_t>& value, const Read& read) {
  reader in{std::as_bytes(std::span{value})};
  read(in);
  in.expect_end();
}

/// Collective. `work` shares what it touches, since it may outlive a task that is cut short.
task<> visit_elements(runtime& rt, const checkpoint_part& part, const pieces& own,
                      std::function<void(element_core&, std::size_t)> work) {
  odeon::detail::array_core& array = core_of(part.array.value());
  auto made = odeon::detail::make_future<void>();
  array.visit_all(own.numbers, std::move(work), std::move(made.second));
  result<> status = co_await made.first.result();
  if (status && (own.moves % 2 != 0 || array.moves() != own.moves))
    status = error{errc::unavailable, "elements have moved meanwhile"};
  if (!status) status = error{status.error().code(), part.name + ": " + status.error().what()};
  co_await agree_on(rt, status);
  const std::uint64_t first = co_await rt.world().broadcast(own.moves, 0);
  if (first != own.moves) status = error{errc::unavailable, "elements have moved meanwhile"};
  co_await agree_on(rt, status);
}

task<pieces> take_pieces(runtime& rt, const checkpoint_part& part) {
  const auto own = std::make_shared<pieces>(own_pieces(rt, part));
  own->values.resize(own->numbers.size());
  if (part.array) {
    const auto save = [&rt, own](element_core& element, std::size_t place) {
      own->values[place] = encoded(rt, [&](writer& out) { element.save_to(out); });
    };
    co_await visit_elements(rt, part, *own, save);
  } else {
    result<> saved = attempt<void>([&] { own->values[0] = encoded(rt, part.save); });
    if (!saved) saved = error{saved.error().code(), part.name + ": " + saved.error().what()};
    co_await agree_on(rt, saved);
  }
  co_return std::move(*own);
}

/// Collective.
task<> refill_all(runtime& rt, const std::vector<checkpoint_part>& parts,
                  const std::vector<std::shared_ptr<const pieces>>& values) {
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const std::optional<refill>& container = parts[part].container;
    if (!container) continue;
    container->clear();
    co_await rt.world().barrier();
    for (const std::vector<std::uint8_t>& value : values[part]->values) {
      reader in{std::as_bytes(std::span{value})};
      for (std::uint64_t left = in.read_size(); left > 0; --left) co_await container->add(in);
    }
    co_await odeon::detail::io_support{rt.world()}.quiesce("restore");
  }
}

/// Whether an element of those parts has got a message on this rank since the last call.
bool take_arrivals(const std::vector<checkpoint_part>& parts) {
  bool any = false;
  for (const checkpoint_part& each : parts)
    any |= each.array && core_of(*each.array).take_arrivals();
  return any;
}

}  // namespace

task<> agree_on(runtime& rt, result<> own) {
  using trouble = std::optional<std::pair<errc, std::string>>;
  trouble mine;
  if (!own) mine.emplace(own.error().code(), own.error().what());
  const auto first = [](const trouble& lower, const trouble& higher) {
    return lower ? lower : higher;
  };
  const trouble all = co_await rt.world().allreduce(mine, first);
  if (all) throw error{all->first, all->second};
}

pieces own_pieces(runtime& rt, const checkpoint_part& part) {
  if (!part.array) return {.numbers = {rt.rank()}};
  auto [numbers, moves] = core_of(*part.array).census();
  return {.numbers = std::move(numbers), .moves = moves};
}

std::string name_of_piece(const checkpoint_part& part, std::int64_t number) {
  return part.array ? core_of(*part.array).name_of(number) : fmt::format("rank {}", number);
}

task<std::vector<pieces>> take_all(runtime& rt, const std::vector<checkpoint_part>& parts) {
  // `quiesce` ignores timers, so one may set an element going while others are being saved.
  constexpr int most_tries = 10;
  const auto any_array =
      std::ranges::find_if(parts, [](const auto& each) { return each.array.has_value(); });
  const auto traffic = [&] {
    return any_array != parts.end() ? core_of(any_array->array.value()).traffic()
                                    : odeon::detail::array_traffic{};
  };
  for (int tried = 0; tried < most_tries; ++tried) {
    co_await odeon::detail::io_support{rt.world()}.quiesce("save");
    const odeon::detail::array_traffic before = traffic();
    take_arrivals(parts);
    // No element is read before every rank has begun to watch.
    const std::int64_t on_their_way =
        co_await rt.world().allreduce(before.on_their_way, std::plus<>{});
    std::vector<pieces> values;
    for (const checkpoint_part& each : parts) {
      pieces own = co_await take_pieces(rt, each);
      values.push_back(std::move(own));
    }
    // A message that was sent by handle shows only when it arrives.
    if (any_array != parts.end()) co_await odeon::detail::io_support{rt.world()}.quiesce("save");
    const bool was_quiet =
        on_their_way == 0 && traffic().sent == before.sent && !take_arrivals(parts);
    const bool all_were = co_await rt.world().allreduce(was_quiet, std::logical_and<>{});
    if (all_were) co_return values;
  }
  throw error{errc::unavailable,
              "the elements keep sending to each other, so there is no quiet moment"};
}

task<> give_all(runtime& rt, const std::vector<checkpoint_part>& parts,
                std::vector<std::shared_ptr<const pieces>> values) {
  for (const checkpoint_part& each : parts)
    if (each.container) co_await agree_on(rt, attempt<void>(each.container->check));
  for (int pass = 0; pass < 2; ++pass)
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const auto load = [own = values[part], is_trial = pass == 0](element_core& element,
                                                                   std::size_t place) {
        if (!is_trial) decode_whole(own->values[place], [&](reader& in) { element.load_from(in); });
      };
      if (parts[part].array) co_await visit_elements(rt, parts[part], *values[part], load);
    }
  for (std::size_t part = 0; part < parts.size(); ++part)
    if (parts[part].load) decode_whole(values[part]->values[0], parts[part].load);
  co_await refill_all(rt, parts, values);
  // Or a call from a rank that is ahead could be undone.
  co_await rt.world().barrier();
}

void try_pieces(const checkpoint_part& part, const pieces& own) {
  for (std::size_t place = 0; place < own.numbers.size(); ++place) {
    const result<> read = attempt<void>([&] { decode_whole(own.values[place], part.try_value); });
    if (!read)
      throw error{errc::refused,
                  fmt::format("{} of {} does not read as a {}, which may have changed: {}",
                              name_of_piece(part, own.numbers[place]), part.name, part.type,
                              read.error().what())};
  }
}

}  // namespace odeon::io::detail
