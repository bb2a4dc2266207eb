// CAF's actors that have threads of their own, or block a worker's.

#include <fmt/format.h>

#include <caf/actor_ostream.hpp>
#include <caf/blocking_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <future>

#include "probe.hpp"

namespace odeon::test {
namespace {

caf::behavior successor(caf::event_based_actor*) {
  return {[](int number) { return number + 1; },
          [](caf::put_atom) { throw std::runtime_error{"negative density"}; }};
}

task<> blocks_its_worker(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const caf::actor far = co_await rt.spawn_on<successor>(rt.size() - 1);
  const caf::scoped_actor self{rt.system()};
  int number = 0;
  for (const caf::actor& other : {rt.system().spawn(successor), far})
    for (int count = 0; count < 50; ++count)
      self->request(other, caf::infinite, number)
          .receive([&](int next) { number = next; }, [](const caf::error&) {});
  expect(number == 100);
}

int ask_and_block(caf::actor_system& system, const caf::actor& other, int number) {
  const caf::scoped_actor self{system};
  self->request(other, caf::infinite, number)
      .receive([&](int next) { number = next; }, [](const caf::error&) {});
  return number;
}

/// Each blocks the thread that runs it until the last has answered.
template <int Length>
task<> actors_block_in_a_chain(runtime& rt) {
  caf::actor first = rt.system().spawn(successor);
  for (int link = 0; link < Length; ++link)
    first = rt.system().spawn([&rt, next = first]() -> caf::behavior {
      return {[&rt, next](int number) { return ask_and_block(rt.system(), next, number + 1); }};
    });
  expect(ask_and_block(rt.system(), first, 0) == Length + 1);
  co_return;
}

task<> an_actor_blocks_for_nothing(runtime& rt) {
  const caf::actor stuck = rt.system().spawn([&rt]() -> caf::behavior {
    return {[&rt](int) {
      caf::scoped_actor {
        rt.system()
      } -> receive([](int) {});
    }};
  });
  ask_and_block(rt.system(), stuck, 0);
  co_return;
}

task<> blocks_after_a_burst_of_posts(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const caf::scoped_actor self{rt.system()};
  const auto answer = [](const caf::actor& to) { caf::anon_send(to, 1); };
  for (int count = 0; count < 100; ++count) co_await rt.post(1, answer, caf::actor{self});
  for (int count = 0; count < 100; ++count) self->receive([](int) {});
}

/// To the kernel, the thread then looks like one that waits for a message.
void wait_as_for_a_lock(duration time) {
  std::promise<void> never;
  never.get_future().wait_for(time);
}

/// The results of slow actors that Odeon has never been shown reach a worker's actor.
template <bool Quiesces>
task<> works_on_its_own_thread(runtime& rt) {
  const auto count = std::make_shared<std::atomic<int>>(0);
  const caf::actor printer = rt.system().spawn([count]() -> caf::behavior {
    return {[count](int) {
      if (++*count == 2) fmt::print("both\n");
    }};
  });
  rt.system().spawn<caf::detached + caf::lazy_init>([printer](caf::event_based_actor* self) {
    wait_as_for_a_lock(100ms);
    self->send(printer, 1);
  });
  rt.system().spawn([printer](caf::blocking_actor* self) {
    std::this_thread::sleep_for(150ms);
    wait_as_for_a_lock(100ms);
    self->send(printer, 1);
  });
  if (!Quiesces) co_return;
  co_await rt.quiesce();
  expect(*count == 2);
}

task<> detached_actor_throws(runtime& rt) {
  co_await rt.post(rt.system().spawn<caf::detached>(successor), caf::put_atom_v);
}

task<> detached_actor_throws_at_its_start(runtime& rt) {
  const auto begin = []() -> caf::behavior { throw std::runtime_error{"negative density"}; };
  rt.system().spawn<caf::detached>(begin);
  co_return;
}

task<> detached_actor_has_no_handler(runtime& rt) {
  caf::anon_send(rt.system().spawn<caf::detached>(successor), 1.5);
  co_return;
}

task<> detached_actor_owes_an_answer(runtime& rt) {
  const auto kept = std::make_shared<caf::response_promise>();
  const auto debtor = [kept](caf::event_based_actor* self) -> caf::behavior {
    return {[self, kept](int) {
      *kept = self->make_response_promise();
      self->quit();
      return *kept;
    }};
  };
  const caf::actor bystander = rt.system().spawn<caf::detached>(successor);
  const future<int> owed = rt.request<int>(rt.system().spawn<caf::detached>(debtor), 1);
  const result<int> answer = co_await owed.result();
  expect(!answer && answer.error().code() == errc::actor_error);
  *kept = {};
}

task<> deadlock_beside_a_detached_actor(runtime& rt) {
  const caf::actor bystander = rt.system().spawn<caf::detached>(successor);
  expect(co_await rt.request<int>(bystander, 1) == 2);
  promise<> never;
  co_await never.get_future();
}

void throws_when_told(caf::blocking_actor* self) {
  self->receive([](int) { throw std::runtime_error{"negative density"}; });
}

class blocking_thrower final : public caf::blocking_actor {
 public:
  using blocking_actor::blocking_actor;
  void act() override { throws_when_told(this); }
};

class hasty_thrower final : public caf::blocking_actor {
 public:
  using blocking_actor::blocking_actor;
  void act() override { throw std::runtime_error{"at once"}; }
};

task<> blocking_actor_throws(runtime& rt) {
  caf::anon_send(rt.system().spawn(throws_when_told), 1);
  co_return;
}

task<> blocking_class_throws(runtime& rt) {
  caf::anon_send(rt.system().spawn<blocking_thrower>(), 1);
  co_return;
}

task<> blocking_actor_is_monitored(runtime& rt) {
  rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
    self->send(self->spawn<blocking_thrower, caf::monitored>(), 1);
    self->set_down_handler([](const caf::down_msg&) { fmt::print("down\n"); });
    self->system().registry().put(caf::atom("watcher"), caf::actor_cast<caf::actor>(self));
    return {[](int) {}};
  });
  co_return;
}

task<> children_that_throw_at_once_are_monitored(runtime& rt) {
  const caf::actor parent = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
    self->set_down_handler([](const caf::down_msg&) {});
    for (int child = 0; child < 100; ++child) {
      self->spawn<caf::detached + caf::monitored>([] { throw std::runtime_error{"at once"}; });
      self->spawn<caf::monitored>(
          [](caf::blocking_actor*) { throw std::runtime_error{"at once"}; });
      self->spawn<hasty_thrower, caf::monitored>();
    }
    // As late as the monitor of a parent that has lost its core.
    const caf::actor child = self->spawn<hasty_thrower>();
    std::this_thread::sleep_for(20ms);
    self->monitor(child);
    return {[](int) {}};
  });
  co_await rt.quiesce();
}

task<> detached_actor_answers_and_throws(runtime& rt) {
  const auto hasty = [](caf::event_based_actor* self) -> caf::behavior {
    return {[self](int number) {
      self->make_response_promise().deliver(number);
      throw std::runtime_error{"negative density"};
    }};
  };
  co_await rt.request(rt.system().spawn<caf::detached>(hasty), 1);
}

/// It is sent a number, or else a text that it has no handler for.
template <bool IsNumber>
task<> blocking_actor_refuses(runtime& rt) {
  const caf::actor other = rt.system().spawn([](caf::blocking_actor* self) {
    self->receive([](int) { return caf::make_error(caf::sec::runtime_error, "negative density"); },
                  [](const caf::exit_msg&) {});
  });
  const future<> sent = IsNumber ? rt.post(other, 1) : rt.post(other, "one");
  co_await sent;
}

task<> blocking_actor_refuses_anon_send(runtime& rt) {
  caf::anon_send(rt.system().spawn([](caf::blocking_actor* self) {
    self->receive([](int) { return caf::make_error(caf::sec::runtime_error, "negative density"); });
  }),
                 1);
  co_return;
}

/// It skips a text, drops its promise for a real number, and ends at an integer.
void leaves_requests(caf::blocking_actor* self) {
  self->receive([self](double) { return self->make_response_promise(); });
  self->receive([](int number) { return number; });
}

task<> blocking_actor_owes_answers(runtime& rt) {
  const caf::actor other = rt.system().spawn(leaves_requests);
  const future<> skipped = rt.request(other, std::string{"one"});
  const future<> dropped = rt.request(other, 1.5);
  expect(co_await rt.request<int>(other, 7) == 7);
  for (const future<>* each : {&skipped, &dropped}) {
    const result<> answer = co_await each->result();
    expect(!answer && answer.error().code() == errc::actor_error);
  }
  rt.system().spawn([](caf::event_based_actor* self) {
    const caf::actor debtor = self->spawn(leaves_requests);
    const auto complain = [debtor](const caf::error&) { fmt::print("failed\n"); };
    self->request(debtor, caf::infinite, std::string{"one"}).then([] {}, complain);
    self->request(debtor, caf::infinite, 1.5).then([] {}, complain);
    self->request(debtor, caf::infinite, 7).then([](int) {});
  });
  co_await rt.quiesce();
}

task<> blocking_actor_misses_a_last_message(runtime& rt) {
  const caf::actor hasty =
      rt.system().spawn([](caf::blocking_actor* self) { self->receive([](caf::exit_msg&) {}); });
  rt.system().spawn([hasty](caf::blocking_actor* self) {
    self->receive([](caf::exit_msg&) {});
    std::this_thread::sleep_for(20ms);
    self->send(hasty, 1);
  });
  co_return;
}

/// The last rank blocks, or every rank does.
template <bool AllBlock>
task<> blocks_for_nothing(runtime& rt) {
  if (!AllBlock && rt.rank() != rt.size() - 1) co_return;
  const caf::scoped_actor self{rt.system()};
  self->receive([](int) {});
}

/// Rank 0 waits for a timeout, and then for a rank that computes.
task<> blocks_for_long(runtime& rt) {
  const caf::scoped_actor self{rt.system()};
  const caf::actor first = co_await rt.world().broadcast(caf::actor{self}, 0);
  if (rt.rank() == 0) self->receive([](int) {}, caf::after(1500ms) >> [] {});
  co_await rt.world().barrier();
  if (rt.rank() == 0) co_return self->receive([](int) {});
  std::this_thread::sleep_for(1500ms);
  co_await rt.post(first, 1);
}

/// Sends all its texts before it takes any, so two of these each hold the credit that the other
/// needs. It tells `waiting` when it has taken them all.
caf::behavior sends_before_it_takes(caf::event_based_actor* self, const caf::actor& waiting) {
  constexpr int texts = 98;
  return {[self](const caf::actor& other, bool starts_other) {
            if (starts_other) self->send(other, caf::actor{self}, false);
            for (int count = 0; count < texts; ++count) self->send(self, other);
          },
          [self](const caf::actor& other) { self->send(other, std::string(10'000, 'x')); },
          [self, waiting, taken = 0](const std::string&) mutable {
            if (++taken == texts) self->send(waiting, taken);
          }};
}

/// The texts come close to a `hard_limit` of 1 MiB, where a sender in debt waits for minutes.
task<> blocks_while_actors_hold_each_other_back(runtime& rt) {
  const caf::scoped_actor self{rt.system()};
  dist<caf::actor> own{rt.world(), rt.system().spawn(sends_before_it_takes, caf::actor{self})};
  const caf::actor other = co_await other_actor(rt, own);
  co_await rt.world().barrier();
  if (rt.rank() == 0) caf::anon_send(*own, other, true);
  self->receive([](int) {});
}

task<> own_threads_are_dismissed(runtime& rt) {
  rt.system().registry().put(caf::atom("kept"), rt.system().spawn<caf::detached>(successor));
  rt.system().spawn([](caf::blocking_actor* self) { self->receive([](const caf::exit_msg&) {}); });
  const caf::actor loop = rt.system().spawn([](caf::blocking_actor* self) {
    bool goes_on = true;
    self->receive_while(goes_on)([](int) {}, [&](const caf::exit_msg&) { goes_on = false; });
  });
  co_await rt.post(loop, 1);
}

task<> delegates_to_a_detached_actor(runtime& rt) {
  const caf::actor slow =
      rt.system().spawn<caf::detached>([](caf::event_based_actor* self) -> caf::behavior {
        const auto owed = std::make_shared<caf::response_promise>();
        return {[self, owed](int) {
                  self->delayed_send(self, 100ms, caf::tick_atom_v);
                  return *owed = self->make_response_promise();
                },
                [owed](caf::tick_atom) { owed->deliver(7); }};
      });
  const caf::actor front = rt.system().spawn([slow](caf::event_based_actor* self) -> caf::behavior {
    return {[self, slow](int number) {
      const auto passed = self->delegate(slow, number);
      self->quit();
      return passed;
    }};
  });
  expect(co_await rt.request<int>(front, 1) == 7);
}

/// With no blocking actor, nothing stands in for the worker.
task<> joins_a_thread(runtime& rt) {
  const auto ran_on = std::make_shared<std::atomic<int>>(-2);
  rt.system().spawn([&rt, ran_on] { *ran_on = rt.this_worker(); });
  std::thread{[] { std::this_thread::sleep_for(400ms); }}.join();
  co_await rt.quiesce();
  expect(*ran_on == 0);
}

task<> redirects_aout(runtime& rt) {
  caf::actor_ostream::redirect_all(rt.system(), rt.args()[1], 0);
  rt.system().spawn([](caf::event_based_actor* self) { caf::aout(self) << "a line\n"; });
  co_return;
}

}  // namespace

situations own_thread_situations() {
  return {{"blocks_its_worker", blocks_its_worker},
          {"actors_block_in_a_chain", actors_block_in_a_chain<16>},
          {"too_many_actors_block", actors_block_in_a_chain<300>},
          {"an_actor_blocks_for_nothing", an_actor_blocks_for_nothing},
          {"blocks_after_a_burst_of_posts", blocks_after_a_burst_of_posts},
          {"own_threads_and_quiesce", works_on_its_own_thread<true>},
          {"own_threads_at_the_end", works_on_its_own_thread<false>},
          {"detached_actor_throws", detached_actor_throws},
          {"detached_actor_throws_at_its_start", detached_actor_throws_at_its_start},
          {"blocking_actor_throws", blocking_actor_throws},
          {"blocking_class_throws", blocking_class_throws},
          {"blocking_actor_is_monitored", blocking_actor_is_monitored},
          {"detached_actor_has_no_handler", detached_actor_has_no_handler},
          {"detached_actor_owes_an_answer", detached_actor_owes_an_answer},
          {"deadlock_beside_a_detached_actor", deadlock_beside_a_detached_actor},
          {"blocks_for_nothing", blocks_for_nothing<false>},
          {"all_block_for_nothing", blocks_for_nothing<true>},
          {"blocks_for_long", blocks_for_long},
          {"blocks_while_actors_hold_each_other_back", blocks_while_actors_hold_each_other_back},
          {"blocking_actor_refuses_anon_send", blocking_actor_refuses_anon_send},
          {"blocking_actor_owes_answers", blocking_actor_owes_answers},
          {"blocking_actor_misses_a_last_message", blocking_actor_misses_a_last_message},
          {"children_that_throw_at_once_are_monitored", children_that_throw_at_once_are_monitored},
          {"detached_actor_answers_and_throws", detached_actor_answers_and_throws},
          {"blocking_actor_refuses", blocking_actor_refuses<true>},
          {"blocking_actor_skips", blocking_actor_refuses<false>},
          {"own_threads_are_dismissed", own_threads_are_dismissed},
          {"delegates_to_a_detached_actor", delegates_to_a_detached_actor},
          {"joins_a_thread", joins_a_thread},
          {"redirects_aout", redirects_aout}};
}

}  // namespace odeon::test
