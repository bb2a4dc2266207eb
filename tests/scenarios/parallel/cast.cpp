// Task-parallel applications for the scripts beside it. Each returns 0 only if all was right.

#include <odeon/runtime/cluster.hpp>
#include <odeon/scenario.hpp>

#include "cloud.hpp"
#include "search.hpp"
#include "wanderers.hpp"

namespace {

using namespace std::chrono_literals;

odeon::task<int> count_tree(odeon::runtime& rt) {
  const uts::tree shape{.is_geometric = true, .branching = 4, .depth = 7, .seed = 19};
  const uts::census found = co_await uts::search(rt, shape);
  const std::uint64_t lent = odeon::testing::statistics_of(rt).tasks_lent;
  const std::uint64_t all_lent = co_await rt.world().allreduce(lent, std::plus<>{});
  co_return found == uts::census{63914, 7, 51124} && all_lent > 0 ? 0 : 1;
}

/// Its tasks sleep, so that faults find them on every rank.
odeon::task<std::int64_t> count_slowly(odeon::scope& work, int depth) {
  if (depth == 0) {
    co_await work.rt().sleep(20ms);
    co_return 1;
  }
  std::vector<odeon::future<std::int64_t>> parts;
  parts.reserve(4);
  for (int part = 0; part < 4; ++part)
    parts.push_back(work.fork<count_slowly>(odeon::anywhere, depth - 1));
  std::int64_t sum = 0;
  for (const odeon::future<std::int64_t>& each : parts) sum += co_await each;
  co_return sum;
}

/// Counts again for as long as a lost rank takes tasks with it.
odeon::task<int> count_despite_losses(odeon::runtime& rt) {
  for (int round = 0; rt.rank() == 0 && round < 5;) {
    const odeon::scope work{rt};
    const odeon::future<std::int64_t> sum = work.fork<count_slowly>(odeon::anywhere, 4);
    const odeon::result<> joined = co_await work.join().result();
    if (!joined && joined.error().code() == odeon::errc::peer_lost) continue;
    if (co_await sum != 256) co_return 1;
    ++round;
  }
  co_return 0;
}

/// It would take ages, but a task on the last rank throws.
void grow(odeon::scope& work, int depth) {
  if (work.rt().rank() == work.rt().size() - 1) throw std::runtime_error{"found it"};
  for (int child = 0; depth > 0 && child < 2; ++child) work.post<grow>(odeon::anywhere, depth - 1);
}

odeon::task<int> cancel_a_search(odeon::runtime& rt) {
  odeon::result<> joined;
  if (rt.rank() == 0) {
    const odeon::scope work{rt};
    work.post<grow>(odeon::anywhere, 60);
    joined = co_await work.join().result();
  }
  co_await rt.quiesce();
  co_return rt.rank() != 0 || (!joined && joined.error().what() == std::string{"found it"}) ? 0 : 1;
}

/// A task tells an element, which moves and forks the next tasks.
void relay(odeon::runtime& rt, odeon::dist<std::optional<odeon::actor_array>>& tallies, int depth) {
  static_cast<void>((*tallies)->post(rt.random() % 6, depth));
}

caf::behavior tally(odeon::element<std::int64_t>* self,
                    odeon::dist<std::optional<odeon::actor_array>>* tallies) {
  return {[=](int depth) {
            odeon::runtime& rt = odeon::runtime_of(self);
            const auto checked = [&rt] {
              return odeon::on(rt.scheduler(), [](const odeon::result<>& ended) { ended.value(); });
            };
            if (++self->state % 8 == 0)
              self->array().migrate(self->index(), (rt.rank() + 1) % rt.size(), checked());
            for (int child = 0; depth > 0 && child < 3; ++child)
              rt.fork<relay>(odeon::anywhere, *tallies, depth - 1, checked());
          },
          [=](caf::get_atom) { return self->state; }};
}

odeon::task<int> become_quiet(odeon::runtime& rt) {
  odeon::dist<std::optional<odeon::actor_array>> tallies{rt.world()};
  const odeon::actor_array all =
      co_await odeon::actor_array::create<std::int64_t>(rt, 6, odeon::by_cycle, tally, &tallies);
  *tallies = all;
  for (int round = 1; round <= 2; ++round) {
    co_await rt.world().barrier();
    co_await all.post(rt.rank(), 3);
    co_await rt.quiesce();
    const auto sum = co_await all.reduce<std::int64_t>(std::plus<>{}, caf::get_atom_v);
    if (sum != std::int64_t{40} * round * rt.size()) co_return 1;
  }
  co_await all.close();
  co_return 0;
}

odeon::task<int> wander(odeon::runtime& rt) {
  co_return co_await odeon::test::write_while_moving(rt, 5, 20) > 0 ? 0 : 1;
}

/// Its checksum is that of `odeon-particles --side 4 --particles 60 --steps 6`.
odeon::task<int> drift(odeon::runtime& rt) {
  const particles::problem posed{.side = 4,
                                 .count = 60,
                                 .steps = 6,
                                 .rebalance_every = 2,
                                 .checkpoint_every = 2,
                                 .checkpoint = "cloud.h5"};
  const particles::summary sum = co_await particles::simulate(rt, posed);
  co_return sum.checksum == 0x8642ebf63ec4734c ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  odeon::scenario::cast own;
  own.add_application("tree", count_tree);
  own.add_application("recount", count_despite_losses);
  own.add_application("search", cancel_a_search);
  own.add_application("relay", become_quiet);
  own.add_application("wanderers", wander);
  own.add_application("particles", drift);
  return odeon::scenario::run(argc, argv, own);
}
