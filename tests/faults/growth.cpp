// Programs whose memory must not follow their count, which is their second argument.

#include <fmt/format.h>
#include <sys/resource.h>

#include "probe.hpp"

namespace odeon::test {
namespace {

caf::behavior taker(caf::event_based_actor* self) {
  return {[](const std::string&) {},
          [self](caf::get_atom) { return self->make_response_promise(); }};
}

task<> churn(runtime& rt, long count) {
  for (; count > 0; count -= 1000) {
    promise<> spawned;
    for (int each = 0; each < 1000; ++each) rt.spawn_on<taker>(1, spawned);
    co_await spawned.finalize();
  }
}

task<> time_out(runtime& rt, long count) {
  const caf::actor far = co_await rt.spawn_on<taker>(1);
  const options soon{.deadline = 1ms};
  for (; count > 0; count -= 1000) {
    promise<> asked;
    for (int each = 0; each < 1000; ++each) rt.request(far, caf::get_atom_v, soon, asked);
    expect(!co_await asked.finalize().result());
    // A receiver that has lost its core would otherwise queue requests up to the hard limit.
    co_await rt.request(far, std::string{});
  }
}

template <std::size_t Size>
task<> post_to_sleepers(runtime& rt, long count) {
  const auto nap = [](runtime& there, const std::string&) { return there.sleep(10ms); };
  const std::string load(Size, 'x');
  for (; count > 0; --count) co_await rt.post(1, nap, load);
}

template <std::size_t Actors>
task<> post_locally(runtime& rt, long count) {
  std::vector<caf::actor> near(Actors);
  for (caf::actor& each : near) each = rt.system().spawn(taker);
  const std::string load(10'000, 'x');
  for (; count > 0; --count) co_await rt.post(near[static_cast<std::size_t>(count) % Actors], load);
}

task<> post_to_an_element(runtime& rt, long count) {
  const actor_array cells = co_await actor_array::create<int>(rt, {2}, by_block, taker);
  const std::string load(10'000, 'x');
  for (; count > 0; --count) co_await cells.post(rt.rank(), load);
}

task<> dists_of_new_teams(runtime& rt, long count) {
  for (; count > 0; --count) {
    const team part = co_await rt.world().split(0, rt.rank());
    const dist<int> value{part};
  }
}

/// Prints the highest peak of any rank, in KiB.
template <task<> (*Body)(runtime&, long), bool IsCollective = false>
task<> measured(runtime& rt) {
  if (IsCollective || rt.rank() == 0) co_await Body(rt, std::stol(rt.args()[1]));
  co_await rt.quiesce();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto larger = [](long one, long other) { return std::max(one, other); };
  const long peak = co_await rt.world().allreduce(long{usage.ru_maxrss}, larger);
  if (rt.rank() == 0) fmt::print("{}\n", peak);
}

}  // namespace

situations growth_situations() {
  return {{"short_lived_actors", measured<churn>},
          {"timed_out_requests", measured<time_out>},
          {"large_posts_that_suspend", measured<post_to_sleepers<10'000>>},
          {"small_posts_that_suspend", measured<post_to_sleepers<1>>},
          {"posts_to_a_local_actor", measured<post_locally<1>>},
          {"posts_to_many_local_actors", measured<post_locally<500>>},
          {"dists_of_new_teams", measured<dists_of_new_teams, true>},
          {"posts_to_a_local_element", measured<post_to_an_element, true>}};
}

}  // namespace odeon::test
