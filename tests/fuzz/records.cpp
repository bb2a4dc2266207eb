// The records that a rank takes from a proven peer: calls, replies, actor messages and their codec,
// references, monitors, links and collectives.

#include <odeon/runtime/cluster.hpp>
#include <set>
#include <tuple>

#include "fuzz/scenes.hpp"
#include "fuzz/target.hpp"
#include "fuzz/wiretap.hpp"

namespace odeon::fuzz {
namespace {

/// A job that ends with an error has refused a forgery.
bool perform(scene program, wiretap& tap) {
  const result<int> ended =
      testing::cluster{{.ranks = scene_ranks}}.run([&](runtime& rt) -> task<int> {
        tap.attach(detail::actor_rank::of(rt.system()));
        co_await program(rt);
        co_return 0;
      });
  return static_cast<bool>(ended);
}

/// A forgery that changes nothing runs the same code whichever record it holds, so libFuzzer would
/// keep one seed of a scene and lose the others' encodings. This gives each a counter of its own.
void reward_true_copy(std::size_t scene_number, const forgery& copy, const wiretap& tap) {
  [[gnu::used,
    gnu::section("__libfuzzer_extra_counters")]] static std::array<std::uint8_t, 4096> counters;
  if (copy.number < tap.heard().size() && copy == tap.heard()[copy.number])
    counters.at(scene_number << 8 | copy.number) = 1;
}

}  // namespace

/// The first step picks the scene, and each of the others is a forgery.
bool play(std::span<step> steps) {
  if (steps.size() < 2) return false;
  const std::size_t number = steps.front().take<std::uint8_t>() % scenes().size();
  std::vector<forgery> forgeries;
  for (step& next : steps.subspan(1)) {
    forgeries.push_back({next.take<std::uint8_t>(), next.choose<forgery::way>(),
                         next.take<detail::lane>(), next.take<std::uint32_t>(), next.rest()});
  }
  wiretap tap{forgeries};
  const bool has_ended_well = perform(scenes()[number], tap);
  reward_true_copy(number, forgeries.front(), tap);
  return has_ended_well;
}

/// One for each shape of record that a scene sends.
std::vector<script> seeds() {
  std::vector<script> all;
  for (std::uint8_t number = 0; const scene program : scenes()) {
    wiretap tap{{}};
    perform(program, tap);
    std::set<std::tuple<detail::lane, std::uint32_t, std::size_t>> shapes;
    for (const forgery& each : tap.heard()) {
      if (!shapes.emplace(each.lane, each.kind, each.body.size()).second) continue;
      all.emplace_back().add(number).add(each.number, each.how, each.lane, each.kind, each.body);
    }
    ++number;
  }
  return all;
}

}  // namespace odeon::fuzz
