#include <sched.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "launch/placement/affinity.hpp"
#include "probe.hpp"

namespace odeon::test {
namespace {

future<statistics> statistics_of(runtime& rt) {
  return rt.request<statistics>(rt.scheduler().actor(), caf::get_atom_v);
}

/// A worker that spun would not sleep at all, and one that napped would sleep hundreds of times.
task<> idle_with_timers(runtime& rt) {
  caf::delayed_anon_send(rt.master().actor(), 10min, 0);
  // A provider that is still connecting must be polled.
  co_await rt.world().barrier();
  const statistics before = co_await statistics_of(rt);
  co_await rt.sleep(600ms);
  const statistics after = co_await statistics_of(rt);
  const std::uint64_t sleeps = after.sleeps - before.sleeps;
  expect(sleeps >= 1 && sleeps <= 30 * static_cast<std::uint64_t>(rt.workers()));
}

/// How often the calling thread has really blocked. A yield does not count.
long times_blocked() {
  rusage used{};
  expect(::getrusage(RUSAGE_THREAD, &used) == 0);
  return used.ru_nvcsw;
}

/// A worker that yielded to the busy thread would find each timer due, and hardly ever sleep.
task<> shares_its_core(runtime& rt) {
  expect(static_cast<bool>(detail::bind_this_thread({::sched_getcpu()})));
  const std::jthread busy{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  }};
  constexpr long timers = 100;
  long sleeps = 0;
  for (int round = 0; round < 10 && sleeps < timers / 2; ++round) {
    const long before = times_blocked();
    for (long count = 0; count < timers; ++count) co_await rt.sleep(200us);
    sleeps = times_blocked() - before;
  }
  expect(sleeps >= timers / 2);
}

/// Rank 0 never gives Odeon its thread back until each post has had its effect.
task<> sender_computes(runtime& rt) {
  // Providers that connect on first use need a round trip for it.
  co_await rt.rpc(1 - rt.rank(), [] {});
  co_await rt.world().barrier();
  for (int count = 0; count < 3 && rt.rank() == 0; ++count) {
    std::this_thread::sleep_for(1ms);
    const std::string path = rt.args()[1] + "/" + std::to_string(count);
    static_cast<void>(
        rt.post(1, [](const std::string& name) { std::ofstream{name}.flush(); }, path));
    while (!std::filesystem::exists(path)) std::this_thread::sleep_for(1ms);
  }
}

/// The late rank's part of the barrier follows a burst, and it then keeps its thread.
task<> computes_after_barrier(runtime& rt) {
  const std::string path = rt.args()[1] + "/left";
  if (rt.rank() == 1) {
    co_await rt.world().barrier();
    std::ofstream{path}.flush();
    co_return;
  }
  co_await rt.sleep(50ms);
  for (int count = 0; count < 3; ++count) co_await rt.post(1, [] {});
  co_await rt.world().barrier();
  while (!std::filesystem::exists(path)) std::this_thread::sleep_for(1ms);
}

void spawn_next(caf::event_based_actor* self, const std::atomic<bool>* stop) {
  if (!*stop) self->spawn(spawn_next, stop);
}

task<> spawn_chain(runtime& rt) {
  std::atomic<bool> stop{false};
  rt.system().spawn(spawn_next, &stop);
  co_await rt.sleep(5ms);
  stop = true;
  co_await rt.quiesce();
}

/// Each actor blocks its worker until the other runs, which only a thief can bring about.
task<> actors_are_stolen(runtime& rt) {
  for (int round = 0; round < 20; ++round) {
    co_await rt.sleep(round % 2 * 2ms);
    std::latch both{2};
    rt.system().spawn([&both](caf::event_based_actor* self) {
      self->spawn([&both] { both.arrive_and_wait(); });
      both.arrive_and_wait();
    });
    co_await rt.quiesce();
    expect(both.try_wait());
  }
  expect((co_await statistics_of(rt)).steals >= 20);
}

struct spreader_state {
  std::vector<caf::actor> everyone;
  long visits = 0;
};

caf::behavior spreader(caf::stateful_actor<spreader_state>* self) {
  return {[self](std::vector<caf::actor>& everyone) { self->state.everyone = everyone; },
          [self](int depth) {
            ++self->state.visits;
            const auto& everyone = self->state.everyone;
            for (int copy = 0; copy < 2 && depth > 0; ++copy)
              self->send(everyone[runtime_of(self).random() % everyone.size()], depth - 1);
          },
          [self](caf::get_atom) { return std::exchange(self->state.visits, 0); }};
}

/// Workers fall asleep and are woken at every point of a quiescence that must never come early.
task<> quiescence_under_stress(runtime& rt) {
  std::vector<caf::actor> own(3);
  for (caf::actor& each : own) each = rt.system().spawn(spreader);
  const auto everyone = co_await rt.world().allreduce(own, [](auto left, const auto& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  });
  for (const caf::actor& each : own) co_await rt.request(each, everyone);
  co_await rt.world().barrier();
  for (int round = 0; round < 300; ++round) {
    const int depth = round % 11;
    if (round % rt.size() == rt.rank()) {
      co_await rt.sleep(1us * static_cast<int>(rt.random() % 700));
      co_await rt.post(own.front(), depth);
    }
    co_await rt.quiesce();
    long visits = 0;
    for (const caf::actor& each : own) visits += co_await rt.request<long>(each, caf::get_atom_v);
    expect(co_await rt.world().allreduce(visits, std::plus<>{}) == (2L << depth) - 1);
  }
}

/// A thread of the program's own is all that can end the wait, for longer than a deadlock takes to
/// report. It uses a persona, futures and a blocking actor meanwhile.
task<> outside_thread(runtime& rt) {
  dist<caf::actor> echo{rt.world(), rt.system().spawn([]() -> caf::behavior {
                          return {[](int value) { return value; }, [](const std::string&) {}};
                        })};
  const caf::actor other = co_await other_actor(rt, echo);
  promise<int> done;
  const std::jthread helper{[&] {
    int sum = 0;
    std::this_thread::sleep_for(1s);
    {
      persona own{rt, "helper"};
      const persona_scope held{own};
      for (int count = 0; count < 200; ++count)
        sum += rt.rpc(1 - rt.rank(), [] { return 1; }).wait();
      const caf::scoped_actor self{rt.system()};
      // Twice the hard limit, so the thread must be held back.
      for (int count = 0; count < 128; ++count) self->send(other, std::string(1 << 20, 'x'));
      self->request(other, caf::infinite, 5)
          .receive([&](int value) { sum += value; }, [](caf::error&) {});
    }
    rt.master().post([&done, sum] { done.set_value(sum); });
  }};
  expect(co_await done.get_future() == 205);
  co_await rt.world().barrier();
}

}  // namespace

situations thread_situations() {
  return {{"idle_with_timers", idle_with_timers},
          {"shares_its_core", shares_its_core},
          {"sender_computes", sender_computes},
          {"computes_after_barrier", computes_after_barrier},
          {"spawn_chain", spawn_chain},
          {"actors_are_stolen", actors_are_stolen},
          {"quiescence_under_stress", quiescence_under_stress},
          {"outside_thread", outside_thread}};
}

}  // namespace odeon::test
