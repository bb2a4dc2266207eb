// `migrate` and `rebalance`: calls to rank 0, which decides and asks its mover.

#include <fmt/format.h>

#include "arrays/balance.hpp"
#include "arrays/rank_arrays.hpp"
#include "collectives/trees.hpp"

namespace odeon::detail {
namespace {

struct move_one {
  task<> operator()(runtime& rt, element_move wanted, std::string name) const {
    constexpr duration patience = std::chrono::seconds{1};
    constexpr duration max_pause = std::chrono::milliseconds{50};
    const time_point deadline = rt.now() + patience;
    for (duration pause = std::chrono::microseconds{50};; pause = std::min(2 * pause, max_pause)) {
      const future<std::vector<refused_move>> asked = rank_arrays::of(rt).mover.request({wanted});
      const std::vector<refused_move> refused = co_await asked;
      if (refused.empty()) co_return;
      if (refused[0].code != errc::unavailable || rt.now() >= deadline)
        throw error{refused[0].code, fmt::format("{} cannot move: {}", name, refused[0].why)};
      co_await rt.sleep(pause);
    }
  }
};

struct gather_loads {
  task<std::vector<element_load>> operator()(runtime& rt, std::uint64_t id) const {
    std::vector<future<std::vector<element_load>>> below;
    for (const int child : binomial_tree::children_of(rt.rank(), rt.size()))
      below.push_back(rt.rpc({child, place::scheduler}, *this, id));
    std::vector<element_load> loads;
    {
      const array_table& table = rank_arrays::of(rt).table;
      const std::shared_lock guard{table.lock()};
      for (const resident& each : table.at(id).residents(every_element))
        if (const duration load = each.element->take_load(); load > duration::zero())
          loads.push_back({each.number, rt.rank(), load.count()});
    }
    for (future<std::vector<element_load>>& each : below) {
      const std::vector<element_load> theirs = co_await std::move(each);
      loads.insert(loads.end(), theirs.begin(), theirs.end());
    }
    co_return loads;
  }
};

struct move_by_load {
  task<std::int64_t> operator()(runtime& rt, std::uint64_t id) const {
    const gather_loads gather;
    const std::vector<element_load> loads = co_await gather(rt, id);
    std::vector<element_move> moves;
    for (const element_load& each : even_out(loads, rt.size()))
      moves.push_back({id, each.number, each.rank});
    const future<std::vector<refused_move>> asked = rank_arrays::of(rt).mover.request(moves);
    const std::vector<refused_move> refused = co_await asked;
    co_return std::ssize(moves) - std::ssize(refused);
  }
};

/// Throws unless its elements can move.
void check_movable(const array_core& array, const char* call) {
  array.check_inspectable();
  const std::shared_lock guard{array.table().lock()};
  if (const result<> open = attempt<void>([&] { array.check_open(); }); !open)
    throw renamed(call, open.error());
}

}  // namespace

void start_migration(array_core& array, const array_index& at, int rank, completion<void> done) {
  const result<std::int64_t> number = attempt<std::int64_t>([&] {
    check_movable(array, "migrate");
    if (const int size = array.host().net().settings().size; rank < 0 || rank >= size)
      throw error{errc::invalid_argument,
                  fmt::format("migrate: there is no rank {} in a job of {}", rank, size)};
    return array.number_of(at);
  });
  if (!number) return done(number.error());
  rpc_start<move_one>{array.host(), {0, place::scheduler}, {.name = "migrate call"}}(
      std::move(done), false, element_move{array.id(), *number, rank}, array.name_of(*number));
}

void start_rebalancing(array_core& array, completion<std::int64_t> done) {
  if (const result<> ready = attempt<void>([&] { check_movable(array, "rebalance"); }); !ready)
    return done(ready.error());
  rpc_start<move_by_load>{array.host(), {0, place::scheduler}, {.name = "rebalance call"}}(
      std::move(done), false, array.id());
}

}  // namespace odeon::detail
