// Personas on real threads. These also run under ThreadSanitizer.

#include <latch>
#include <set>
#include <thread>

#include "probe.hpp"

namespace odeon::test {
namespace {

/// Out of line, because a compiler may take the thread for a constant across `co_await`.
[[gnu::noinline]] std::thread::id this_thread_id() {
  asm volatile("");
  return std::this_thread::get_id();
}

/// Every thread posts to one persona and contends for it. Nothing else guards the counts.
task<> floating_persona(runtime& rt) {
  constexpr int threads = 4;
  constexpr int posts = 20'000;
  persona shared{rt, "shared"};
  std::array<int, threads> next{};
  std::atomic<int> finished{0};
  const auto body = [&](int index) {
    const auto serve = [&] {
      if (const auto turn = shared.try_hold()) rt.progress();
    };
    for (int count = 0; count < posts; ++count) {
      shared.post([&, index, count] {
        expect(shared.is_held_here() && next[static_cast<std::size_t>(index)]++ == count);
        // The persona's batch of calls moves with it.
        if (count % 100 == 0) static_cast<void>(rt.post(rt.size() - 1 - rt.rank(), [] {}));
        if (count + 1 == posts) ++finished;
      });
      // Rarely enough that the ring spills.
      if (count % 1000 == 0) serve();
    }
    for (; finished != threads; std::this_thread::yield()) serve();
  };
  co_await on_threads(rt, threads, body);
  co_await rt.quiesce();
}

/// Work comes at every point of the workers' way to sleep, and none may be left waiting.
task<> sleep_and_wake(runtime& rt) {
  const int peer = rt.size() - 1 - rt.rank();
  const auto body = [&](int) {
    for (int round = 0; round < 400; ++round) {
      std::this_thread::sleep_for(1us * static_cast<int>(rt.random() % 600));
      const auto echo = [round] { return round; };
      const auto remote_echo = [](int value) { return value; };
      std::stop_source stop;
      const future<int> answer =
          round % 5 == 0   ? rt.fork(echo)
          : round % 5 == 1 ? rt.scheduler().call(echo)
          : round % 5 == 2 ? rt.master().call(echo, options{.deadline = 1min, .stop = stop})
          : round % 5 == 3 ? rt.rpc({peer, place::any_worker}, remote_echo, round)
                           : rt.rpc(peer, remote_echo, round);
      expect(answer.wait() == round);
    }
  };
  co_await on_threads(rt, 2, body);
  co_await rt.world().barrier();
}

/// An operation's end, its deadline and its stop come from three threads at about the same time.
task<> racing_ends(runtime& rt) {
  constexpr int rounds = 2000;
  std::vector<int> outcomes(rounds);
  const auto body = [&](int) {
    for (int& count : outcomes) {
      std::stop_source stop;
      rt.fork([] {}, options{.deadline = 1us * (1 + rt.random() % 20), .stop = stop},
              on(rt.master(), [&count](const result<>&) { ++count; }));
      std::this_thread::yield();
      stop.request_stop();
    }
  };
  co_await on_threads(rt, 1, body);
  co_await rt.quiesce();
  expect(std::ranges::count(outcomes, 1) == rounds);
}

/// `app` goes on where the master is, and comes back with it.
task<> master_is_lent(runtime& rt) {
  const std::thread::id first = std::this_thread::get_id();
  for (int round = 0; round < 20; ++round) {
    promise<> taken;
    promise<> returned;
    bool is_done = false;
    const std::jthread borrower{[&] {
      std::this_thread::sleep_for(1ms * (round % 2));
      {
        const persona_scope held{rt.master()};
        taken.set_value();
        while (!is_done) rt.progress();
      }
      rt.master().post([&returned] { returned.set_value(); });
    }};
    co_await taken.get_future();
    expect(this_thread_id() == borrower.get_id());
    co_await rt.world().barrier();
    is_done = true;
    co_await returned.get_future();
    expect(this_thread_id() == first);
  }
}

/// Rank 1's master, and with it worker 0, is stuck until the call has run.
task<> busy_master(runtime& rt) {
  dist<std::latch> gate{rt.world(), std::in_place, 1};
  if (rt.rank() == 0) {
    co_await rt.sleep(5ms);
    co_await rt.rpc({1, place::any_worker}, [](std::latch& theirs) { theirs.count_down(); }, gate);
  }
  // In the manual mode, this thread is also the only one that polls.
  while (rt.rank() == 1 && !gate->try_wait()) {
    if (rt.args()[1] == "manual") rt.progress(progress_level::network);
    std::this_thread::yield();
  }
  co_await rt.world().barrier();
}

/// Each task waits for the other, so one wake-up must lead to the next.
task<> tasks_wake_all_workers(runtime& rt) {
  const auto body = [&](int) {
    for (int round = 0; round < 50; ++round) {
      std::this_thread::sleep_for(1ms);
      std::latch both{2};
      promise<> tasks;
      for (int count = 0; count < 2; ++count) rt.fork([&both] { both.arrive_and_wait(); }, tasks);
      tasks.finalize().wait();
    }
  };
  co_await on_threads(rt, 1, body);
}

/// Only the mode's own threads run the scheduler's callbacks.
task<> who_schedules(runtime& rt) {
  const std::string& mode = rt.args()[1];
  const std::thread::id first = std::this_thread::get_id();
  std::set<std::thread::id> schedulers;
  std::set<std::thread::id> workers{first};
  for (int round = 0; round < 200; ++round) {
    schedulers.insert(co_await rt.scheduler().call(this_thread_id));
    workers.insert(co_await rt.fork(this_thread_id));
  }
  if (mode == "manual") expect(schedulers == std::set{first});
  if (mode == "dedicated") expect(schedulers.size() == 1 && !workers.contains(*schedulers.begin()));
}

/// The network level runs no callback, and a thread that has drained may go.
task<> drained_thread(runtime& rt) {
  constexpr int posts = 1000;
  dist<int> arrived{rt.world(), 0};
  persona own{rt, "own"};
  const auto body = [&](int) {
    const persona_scope held{own};
    bool ran = false;
    own.post([&ran] { ran = true; });
    const std::string ballast(1000, 'x');
    for (int count = 0; count < posts; ++count)
      static_cast<void>(rt.post(
          rt.size() - 1 - rt.rank(), [](int& sum, const std::string&) { ++sum; }, arrived,
          ballast));
    rt.progress(progress_level::network);
    rt.drain();
    expect(!ran);
    rt.progress();
    expect(ran);
  };
  co_await on_threads(rt, 1, body);
  co_await rt.quiesce();
  expect(*arrived == posts);
}

/// Threads and actors send on one link at once, so each often finds it held by another.
task<> senders_share_a_link(runtime& rt) {
  constexpr int threads = 3;
  constexpr int senders = threads + 2;
  constexpr int messages = 5000;
  using counts = std::array<int, senders>;
  dist<counts> next{rt.world(), counts{}};
  const int peer = rt.size() - 1 - rt.rank();
  const auto send = [&](int sender, int number) {
    const auto take = [](counts& there, int from, int given) {
      expect(there[static_cast<std::size_t>(from)]++ == given);
    };
    static_cast<void>(rt.post(peer, take, next, sender, number));
  };
  for (int sender = threads; sender < senders; ++sender) {
    // It may run on another worker after any message.
    const auto behave = [&, sender](caf::event_based_actor* self) -> caf::behavior {
      self->send(self, 0);
      return {[&send, self, sender](int number) {
        send(sender, number);
        number + 1 < messages ? self->send(self, number + 1) : self->quit();
      }};
    };
    rt.system().spawn(behave);
  }
  const auto body = [&](int index) {
    for (int number = 0; number < messages; ++number) {
      send(index, number);
      if (number % 4 == 0) rt.progress();
    }
    rt.drain();
  };
  co_await on_threads(rt, threads, body);
  co_await rt.quiesce();
  expect(std::ranges::count(*next, messages) == senders);
}

}  // namespace

situations persona_situations() {
  return {{"floating_persona", floating_persona},
          {"sleep_and_wake", sleep_and_wake},
          {"racing_ends", racing_ends},
          {"master_is_lent", master_is_lent},
          {"busy_master", busy_master},
          {"tasks_wake_all_workers", tasks_wake_all_workers},
          {"who_schedules", who_schedules},
          {"drained_thread", drained_thread},
          {"senders_share_a_link", senders_share_a_link}};
}

}  // namespace odeon::test
