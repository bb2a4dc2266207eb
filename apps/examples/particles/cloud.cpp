#include "cloud.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <odeon/io.hpp>
#include <optional>

namespace particles {
namespace {

/// A round heap in the first half of the plane, so that blocks of cells are as uneven as can be.
first_ids share_out(const problem& posed) {
  const odeon::array_shape shape{posed.side, posed.side};
  const auto side = static_cast<double>(posed.side);
  std::vector<double> before{0};
  for (std::int64_t number = 0; number < shape.size(); ++number) {
    const odeon::array_index at = shape.index_of(number);
    const double dx = (static_cast<double>(at.x) + 0.5) / side - 0.2;
    const double dy = (static_cast<double>(at.y) + 0.5) / side - 0.3;
    const double height = std::max(1 - 16 * (dx * dx + dy * dy), 0.0);
    before.push_back(before.back() + height * height + 1e-3);
  }
  std::vector<std::uint64_t> ids(before.size());
  std::ranges::transform(before, ids.begin(), [&](double weight) {
    return static_cast<std::uint64_t>(weight / before.back() * static_cast<double>(posed.count));
  });
  return std::make_shared<const std::vector<std::uint64_t>>(std::move(ids));
}

/// One rank drives the cells, wherever they are.
odeon::task<> run_steps(odeon::actor_array cells, const problem& posed, std::int64_t done,
                        std::int64_t last) {
  while (done < last) {
    co_await cells.broadcast(advance_atom::value);
    ++done;
    if (posed.on_step) posed.on_step(done);
    // From the first step on, since the start is the most uneven.
    if (posed.rebalance_every != 0 && (done - 1) % posed.rebalance_every == 0)
      co_await cells.rebalance();
  }
}

}  // namespace

odeon::task<summary> simulate(odeon::runtime& rt, const problem& posed) {
  const first_ids ids = share_out(posed);
  const odeon::actor_array cells = co_await odeon::actor_array::create<cell_state>(
      rt, {posed.side, posed.side}, odeon::by_block, cell, ids);
  odeon::dist<std::int64_t> done{rt.world(), 0};

  std::optional<odeon::io::checkpoint> saved;
  if (!posed.checkpoint.empty()) {
    saved.emplace(rt, posed.checkpoint,
                  fmt::format("odeon-particles --side {} --particles {}", posed.side, posed.count));
    saved->add("cells", cells);
    saved->add("steps", done);
    const bool was_there = co_await saved->restore();
    if (*done > posed.steps)
      throw odeon::error{odeon::errc::invalid_argument,
                         fmt::format("the checkpoint is of step {}, which is past --steps", *done)};
    if (was_there && rt.rank() == 0 && posed.on_restart) posed.on_restart(*done);
  }

  while (*done < posed.steps) {
    const std::int64_t last =
        saved ? std::min(*done + posed.checkpoint_every, posed.steps) : posed.steps;
    if (rt.rank() == 0) co_await run_steps(cells, posed, *done, last);
    co_await rt.world().barrier();
    *done = last;
    if (saved) co_await saved->save();
  }

  summary sum;
  if (rt.rank() == 0) sum = co_await cells.reduce<summary>(std::plus<>{}, caf::get_atom_v);
  co_await cells.close();
  co_return co_await rt.world().broadcast(sum, 0);
}

}  // namespace particles
