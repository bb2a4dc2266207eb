// A failure reaches somebody, or else fails the job.

#include <caf/actor_pool.hpp>
#include <caf/attach_stream_sink.hpp>
#include <caf/attach_stream_source.hpp>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using fail_atom = caf::atom_constant<caf::atom("fail")>;
using drop_atom = caf::atom_constant<caf::atom("drop")>;
using keep_atom = caf::atom_constant<caf::atom("keep")>;

task<> throw_in_task(runtime& rt) {
  co_await rt.sleep(1ms);
  throw std::runtime_error{"negative density"};
}

/// A class, since its members outlive its end.
class fragile final : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;
  [[nodiscard]] const char* name() const override { return "fragile"; }

  caf::behavior make_behavior() override {
    return {[](int number) { return number + 1; },
            [](fail_atom) -> int { throw std::runtime_error{"negative density"}; },
            [this](fail_atom, int) { return respond(this, throw_in_task(runtime_of(this))); },
            [this](drop_atom) { return make_response_promise(); },
            [this](keep_atom, std::uintptr_t place) {
              return *reinterpret_cast<caf::response_promise*>(place) = make_response_promise();
            },
            [this](caf::forward_atom, const caf::actor& next) {
              const auto passed = delegate(next, 1);
              quit();
              return passed;
            },
            [this](caf::close_atom) { quit(caf::sec::runtime_error); }};
  }
};

/// The job's outcome, when rank 0 does that with an actor on rank 1.
result<int> with_fragile(const std::function<task<>(runtime&, caf::actor)>& body,
                         std::uint64_t seed = 0) {
  return try_job({.seed = seed}, [&](runtime& rt) -> task<> {
    if (rt.rank() != 0) co_return;
    const caf::actor other = co_await rt.spawn_on<fragile>(1);
    co_await body(rt, other);
  });
}

void check_success(const result<int>& ended) {
  BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
}

int throw_plainly() {
  throw std::runtime_error{"negative density"};
}

struct no_state {};

}  // namespace

BOOST_AUTO_TEST_SUITE(failing_actors)

BOOST_AUTO_TEST_CASE(an_exception_that_nobody_hears_fails_the_job) {
  for (const bool is_in_task : {false, true}) {
    const result<int> ended = with_fragile([&](runtime& rt, caf::actor other) -> task<> {
      const future<> sent =
          is_in_task ? rt.post(other, fail_atom::value, 0) : rt.post(other, fail_atom::value);
      co_await sent;
      co_await rt.sleep(10ms);
    });
    check_error(ended, errc::exception, "rank 1: actor ");
    check_error(ended, errc::exception, " 'fragile' ends: negative density");
  }
}

BOOST_AUTO_TEST_CASE(the_sender_of_a_one_way_message_is_no_listener) {
  const result<int> ended = with_fragile([](runtime& rt, caf::actor other) -> task<> {
    rt.system().spawn(
        [other](caf::event_based_actor* self) { self->send(other, fail_atom::value, 0); });
    co_await rt.sleep(10ms);
  });
  check_error(ended, errc::exception, " 'fragile' ends: negative density");
}

BOOST_AUTO_TEST_CASE(nor_is_a_requester_whose_promise_was_dropped) {
  const result<int> ended = with_fragile([](runtime& rt, caf::actor other) -> task<> {
    const options soon{.deadline = 10ms};
    check_error(co_await rt.request(other, drop_atom::value, soon).result(), errc::timed_out, "");
    co_await rt.post(other, fail_atom::value);
  });
  check_error(ended, errc::exception, " 'fragile' ends: negative density");
}

BOOST_AUTO_TEST_CASE(nor_is_a_monitor_on_another_rank_that_has_ended) {
  const result<int> ended = with_fragile([](runtime& rt, caf::actor other) -> task<> {
    rt.system().spawn([other](caf::event_based_actor* self) { self->monitor(other); });
    co_await rt.sleep(2s);
    co_await rt.post(other, fail_atom::value);
  });
  check_error(ended, errc::exception, " 'fragile' ends: negative density");
}

BOOST_AUTO_TEST_CASE(nor_is_the_sink_of_a_stream_that_has_ended) {
  const result<int> ended = try_job({.ranks = 1}, [](runtime& rt) -> task<> {
    const caf::actor sink = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
      return {[self](caf::stream<int> in) {
        return caf::attach_stream_sink(self, in, [](caf::unit_t&) {}, [](caf::unit_t&, int) {});
      }};
    });
    const caf::actor source = rt.system().spawn([sink](caf::event_based_actor* self) {
      caf::attach_stream_source(
          self, sink, [](int& sent) { sent = 0; },
          [](int& sent, caf::downstream<int>& out, std::size_t) { out.push(++sent); },
          [](const int& sent) { return sent > 0; });
      return caf::behavior{[](fail_atom) { throw std::runtime_error{"negative density"}; }};
    });
    co_await rt.quiesce();
    co_await rt.post(source, fail_atom::value);
  });
  check_error(ended, errc::exception, " ends: negative density");
}

BOOST_AUTO_TEST_CASE(so_does_one_at_the_start_or_in_a_persona) {
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        rt.system().spawn([] { throw_plainly(); });
                        co_return;
                      }),
              errc::exception, "ends: negative density");
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        rt.master().become({[](int) { throw_plainly(); }});
                        co_await rt.post(rt.master().actor(), 1);
                      }),
              errc::exception, "'master' ends: negative density");
}

BOOST_AUTO_TEST_CASE(an_element_is_named_by_its_index) {
  const auto cell = [](element<no_state>*) -> caf::behavior {
    return {[](int) { throw_plainly(); }};
  };
  const result<int> ended = try_job({}, [&](runtime& rt) -> task<> {
    const actor_array cells = co_await actor_array::create<no_state>(rt, {4, 4}, by_block, cell);
    if (rt.rank() == 0) co_await cells.post({3, 2}, 1);
  });
  check_error(ended, errc::exception, "element (3, 2) (actor ");
  check_error(ended, errc::exception, "negative density");
}

BOOST_AUTO_TEST_CASE(a_requester_gets_the_exceptions_text) {
  check_success(with_fragile([](runtime& rt, caf::actor other) -> task<> {
    check_error(co_await rt.request<int>(other, fail_atom::value).result(), errc::actor_error,
                "request to rank 1: negative density");
  }));
}

BOOST_AUTO_TEST_CASE(a_monitor_hears_only_while_it_watches) {
  for (const bool stays : {true, false}) {
    std::string heard;
    const result<int> ended = with_fragile([&](runtime& rt, caf::actor other) -> task<> {
      const caf::actor watcher = rt.system().spawn([&, other](caf::event_based_actor* self) {
        self->monitor(other);
        if (!stays) self->demonitor(other);
        self->set_down_handler([&](caf::down_msg& down) { heard = to_string(down.reason); });
        self->send(other, fail_atom::value);
        return caf::behavior{[](int) {}};
      });
      co_await rt.sleep(10ms);
    });
    stays ? check_success(ended) : check_error(ended, errc::exception, "negative density");
    BOOST_TEST((heard.find("negative density") != std::string::npos) == stays);
  }
}

BOOST_AUTO_TEST_CASE(a_monitor_that_has_ended_hears_nothing) {
  check_error(
      try_job({.ranks = 1},
              [](runtime& rt) -> task<> {
                const caf::actor other = rt.system().spawn<fragile>();
                rt.system().spawn([other](caf::event_based_actor* self) { self->monitor(other); });
                co_await rt.sleep(1ms);
                co_await rt.post(other, fail_atom::value);
              }),
      errc::exception, "negative density");
}

BOOST_AUTO_TEST_CASE(a_message_with_no_handler_names_its_types) {
  check_error(with_fragile([](runtime& rt, caf::actor other) -> task<> {
                co_await rt.post(other, caf::get_atom_v, 1.5, std::string{"x"});
              }),
              errc::actor_error,
              "'fragile' has no handler for the message (atom \"get\", double, std::string)");
  check_success(with_fragile([](runtime& rt, caf::actor other) -> task<> {
    check_error(co_await rt.request(other, 1.5).result(), errc::actor_error,
                "has no handler for the message (double)");
    BOOST_TEST(co_await rt.request<int>(other, 1) == 2);
  }));
}

BOOST_AUTO_TEST_CASE(a_failed_request_with_no_error_handler_fails_the_job) {
  check_error(with_fragile([](runtime& rt, caf::actor other) -> task<> {
                rt.system().spawn([other](caf::event_based_actor* self) {
                  self->request(other, 1ms, drop_atom::value).then([](int) {});
                });
                co_await rt.sleep(10ms);
              }),
              errc::actor_error, "it has no handler for the error: system_error(request_timeout)");
}

BOOST_AUTO_TEST_CASE(nor_is_a_pool) {
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        const caf::actor pool = caf::actor_pool::make(
                            rt.system().dummy_execution_unit(), 1,
                            [&] { return rt.system().spawn<fragile>(); },
                            caf::actor_pool::round_robin());
                        co_await rt.post(pool, fail_atom::value);
                        co_await rt.quiesce();
                      }),
              errc::exception, " ends: negative density");
}

BOOST_AUTO_TEST_CASE(an_actor_that_throws_with_a_stream_open_still_ends) {
  bool has_heard = false;
  simulate(1, [&](runtime& rt) -> task<> {
    const caf::actor sink = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
      return {[self](caf::stream<int> in) {
        return caf::attach_stream_sink(self, in, [](caf::unit_t&) {}, [](caf::unit_t&, int) {});
      }};
    });
    const caf::actor source = rt.system().spawn([sink](caf::event_based_actor* self) {
      return caf::behavior{[self, sink](int) {
        caf::attach_stream_source(
            self, sink, [](int&) {}, [](int&, caf::downstream<int>&, std::size_t) {},
            [](const int&) { return true; });
        throw_plainly();
      }};
    });
    source->attach_functor([&has_heard] { has_heard = true; });
    co_await rt.post(source, 1);
    co_await rt.sleep(1s);
    BOOST_TEST(has_heard);
  });
}

BOOST_AUTO_TEST_CASE(an_exit_handlers_failed_request_fails_the_job) {
  check_error(with_fragile([](runtime& rt, caf::actor other) -> task<> {
                const auto flusher = [other](caf::event_based_actor* self) -> caf::behavior {
                  self->set_exit_handler([self, other](const caf::exit_msg&) {
                    self->request(other, caf::infinite, 1.5).then([self] { self->quit(); });
                  });
                  return {[](int) {}};
                };
                rt.system().registry().put(caf::atom("kept"), rt.system().spawn(flusher));
                co_return;
              }),
              errc::actor_error, "has no handler for the message (double)");
}

BOOST_AUTO_TEST_CASE(an_exit_handler_may_take_what_was_skipped) {
  int taken = 0;
  simulate(1, [&](runtime& rt) -> task<> {
    const caf::actor late =
        rt.system().spawn([&taken](caf::event_based_actor* self) -> caf::behavior {
          self->set_default_handler(caf::skip);
          self->set_exit_handler([self, &taken](const caf::exit_msg& order) {
            self->become([self, &taken, reason = order.reason](int number) {
              taken = number;
              self->quit(reason);
            });
          });
          return {[](bool) {}};
        });
    rt.system().registry().put(caf::atom("kept"), late);
    co_await rt.post(late, 7);
  });
  BOOST_TEST(taken == 7);
}

BOOST_AUTO_TEST_CASE(nor_is_a_requester_that_has_quit) {
  const result<int> ended = try_job({.ranks = 1}, [](runtime& rt) -> task<> {
    const caf::actor other = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
      self->set_default_handler(caf::skip);
      return {[self](int) { self->become([](fail_atom) { return throw_plainly(); }); }};
    });
    rt.system().spawn([other](caf::event_based_actor* self) {
      self->request(other, caf::infinite, fail_atom::value).then([](int) {});
      self->quit();
    });
    co_await rt.sleep(1ms);
    co_await rt.post(other, 1);
  });
  check_error(ended, errc::exception, " ends: negative density");
}

BOOST_AUTO_TEST_CASE(an_error_that_answers_a_one_way_message_fails_the_job) {
  const auto refuser = [](caf::event_based_actor* self) -> caf::behavior {
    const caf::error refusal = caf::make_error(caf::sec::runtime_error, "too dense");
    return {[refusal](int) -> caf::result<void> { return refusal; },
            [self, refusal](double) { self->make_response_promise().deliver(refusal); },
            [](bool) { return caf::error{}; }, [](caf::get_atom) { return 1; }};
  };
  for (const bool is_urgent : {false, true}) {
    const auto after = [&](auto value) {
      return try_job({.ranks = 1}, [&](runtime& rt) -> task<> {
        const caf::actor other = rt.system().spawn(refuser);
        is_urgent ? caf::anon_send<caf::message_priority::high>(other, value)
                  : caf::anon_send(other, value);
        co_return;
      });
    };
    for (const result<int>& ended : {after(1), after(1.5)}) {
      check_error(ended, errc::actor_error, " has failed on a one-way message: ");
      check_error(ended, errc::actor_error, "too dense");
    }
    check_success(after(true));
    check_success(after(caf::get_atom_v));
  }
  check_error(
      try_job({.ranks = 1},
              [](runtime& rt) -> task<> {
                rt.master().become({[](int) { return caf::make_error(caf::sec::runtime_error); }});
                co_await rt.post(rt.master().actor(), 1);
              }),
      errc::actor_error, "'master' has failed on a one-way message: ");
}

BOOST_AUTO_TEST_CASE(so_does_a_stream_with_no_sink_or_one_that_throws) {
  const auto source = [](caf::event_based_actor* self) -> caf::behavior {
    return {[self](caf::open_atom) {
      return caf::attach_stream_source(
          self, [](int&) {}, [](int&, caf::downstream<int>& out, std::size_t) { out.push(1); },
          [](const int&) { return false; });
    }};
  };
  check_error(try_job({.ranks = 1},
                      [&](runtime& rt) -> task<> {
                        co_await rt.post(rt.system().spawn(source), caf::open_atom_v);
                      }),
              errc::misuse, "it has begun a stream that has no sink");
  const auto sink = [](caf::event_based_actor* self) -> caf::behavior {
    return {[self](caf::stream<int> in) {
      return caf::attach_stream_sink(
          self, in, [](caf::unit_t&) {}, [](caf::unit_t&, int) { throw_plainly(); });
    }};
  };
  check_error(try_job({.ranks = 1},
                      [&](runtime& rt) -> task<> {
                        caf::anon_send(rt.system().spawn(sink) * rt.system().spawn(source),
                                       caf::open_atom_v);
                        co_await rt.sleep(1s);
                      }),
              errc::exception, " ends: negative density");
}

BOOST_AUTO_TEST_CASE(so_does_a_message_that_is_skipped_for_ever) {
  const auto picky = [](caf::event_based_actor* self) -> caf::behavior {
    self->set_default_handler(caf::skip);
    return {[self](int) { self->become([](double) {}); }, [self](bool) { self->quit(); }};
  };
  const auto after = [&](bool is_kept, auto... more) {
    return try_job({.ranks = 1}, [&](runtime& rt) -> task<> {
      const caf::actor other = rt.system().spawn(picky);
      if (is_kept) rt.system().registry().put(caf::atom("kept"), other);
      is_kept ? caf::anon_send(other, 1.5)
              : caf::anon_send<caf::message_priority::high>(other, 1.5);
      co_await rt.sleep(1ms);
      (caf::anon_send(other, more), ...);
    });
  };
  for (const bool is_kept : {false, true}) {
    check_error(after(is_kept), errc::deadlock, " has skipped the message (double), and never");
    check_success(after(is_kept, 1));
    check_success(after(is_kept, true));
  }
}

BOOST_AUTO_TEST_CASE(so_does_a_post_to_a_persona_that_is_destroyed_first) {
  for (const bool is_held : {false, true}) {
    const result<int> ended = try_job({.ranks = 1}, [&](runtime& rt) -> task<> {
      persona own{rt, "idle"};
      own.post([] {});
      if (!is_held) co_return;
      const persona_scope held{own};
      co_await rt.sleep(1ms);
    });
    is_held ? check_success(ended)
            : check_error(ended, errc::misuse, "the persona 'idle' was destroyed before it");
  }
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        const persona own{rt, "idle"};
                        co_await rt.post(own.actor(), 1);
                      }),
              errc::misuse, "the persona 'idle' was destroyed before it");
}

BOOST_AUTO_TEST_CASE(an_actors_own_handlers_stay) {
  simulate(1, [](runtime& rt) -> task<> {
    const caf::actor lenient = rt.system().spawn([](caf::event_based_actor* self) {
      self->set_default_handler(caf::drop);
      self->set_exception_handler([](std::exception_ptr&) { return caf::error{}; });
      return caf::behavior{[](int) { throw_plainly(); }};
    });
    co_await rt.post(lenient, 1.5);
    const caf::actor sender = rt.system().spawn([lenient](caf::event_based_actor* self) {
      self->send(lenient, 1.5);
      return caf::behavior{[](int number) { return number; }};
    });
    co_await rt.quiesce();
    BOOST_TEST(co_await rt.request<int>(sender, 7) == 7);
    co_await rt.post(lenient, 1);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(owed_answers)

BOOST_AUTO_TEST_CASE(a_request_fails_when_its_actor_ends) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    caf::response_promise kept;
    check_success(with_fragile(
        [&](runtime& rt, caf::actor far) -> task<> {
          const caf::actor other = seed % 2 == 0 ? far : rt.system().spawn<fragile>();
          const future<> dropped = rt.request(other, drop_atom::value);
          const future<> held =
              rt.request(other, keep_atom::value, reinterpret_cast<std::uintptr_t>(&kept));
          co_await rt.sleep(1ms);
          BOOST_TEST((!dropped.is_ready() && !held.is_ready()));
          co_await rt.post(other, caf::close_atom_v);
          for (const future<>* each : {&dropped, &held})
            check_error(co_await each->result(), errc::actor_error, "has ended without answering");
          kept = {};
        },
        seed));
  }
}

BOOST_AUTO_TEST_CASE(so_does_an_actors_urgent_one) {
  caf::error heard;
  check_success(with_fragile([&](runtime& rt, caf::actor other) -> task<> {
    rt.system().spawn([&heard, other](caf::event_based_actor* self) {
      self->request<caf::message_priority::high>(other, caf::infinite, drop_atom::value)
          .then([](int) {}, [&heard](caf::error& cause) { heard = cause; });
      self->send(other, caf::close_atom_v);
    });
    co_await rt.sleep(1ms);
  }));
  BOOST_TEST((heard == caf::sec::request_receiver_down));
}

BOOST_AUTO_TEST_CASE(one_that_was_delegated_is_still_answered) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    check_success(with_fragile(
        [&](runtime& rt, caf::actor other) -> task<> {
          const caf::actor next = co_await rt.spawn_on<fragile>(static_cast<int>(seed % 2));
          BOOST_TEST(co_await rt.request<int>(other, caf::forward_atom_v, next) == 2);
        },
        seed));
}

BOOST_AUTO_TEST_CASE(a_persona_may_take_its_time_over_a_delegated_one) {
  simulate(1, [](runtime& rt) -> task<> {
    const auto owed = std::make_shared<caf::response_promise>();
    auto* const self = caf::actor_cast<caf::local_actor*>(rt.master().actor());
    rt.master().become({[self, owed](int) { return *owed = self->make_response_promise(); }});
    const future<int> answer =
        rt.request<int>(rt.system().spawn<fragile>(), caf::forward_atom_v, rt.master().actor());
    co_await rt.sleep(100ms);
    owed->deliver(7);
    BOOST_TEST(co_await answer == 7);
  });
}

BOOST_AUTO_TEST_CASE(an_element_stays_while_it_owes_one) {
  simulate(2, [](runtime& rt) -> task<> {
    const auto cell = [](element<int>* self) -> caf::behavior {
      auto owed = std::make_shared<caf::response_promise>();
      return {[self](caf::get_atom) { return caf::actor_cast<caf::actor>(self); },
              [self, owed](keep_atom) { return *owed = self->make_response_promise(); },
              [owed](caf::put_atom) { owed->deliver(7); }};
    };
    const actor_array cells = co_await actor_array::create<int>(rt, {2}, by_block, cell);
    if (rt.rank() != 0) co_return;
    const caf::actor first = co_await cells.request<caf::actor>(0, caf::get_atom_v);
    const future<int> answer = rt.request<int>(first, keep_atom::value);
    check_error(co_await cells.migrate(0, 1).result(), errc::unavailable, "it owes an answer");
    co_await cells.post(0, caf::put_atom_v);
    BOOST_TEST(co_await answer == 7);
    co_await cells.migrate(0, 1);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(unread_futures)

BOOST_AUTO_TEST_CASE(each_kind_of_dropped_failure_fails_the_job) {
  const std::vector<std::function<void(runtime&)>> ways{
      [](runtime& rt) { static_cast<void>(rt.rpc<throw_plainly>(0)); },
      [](runtime& rt) { static_cast<void>(rt.fork(throw_plainly)); },
      [](runtime& rt) { static_cast<void>(start(throw_in_task(rt))); },
      [](runtime& rt) { static_cast<void>(rt.sleep(1ms).then(throw_plainly)); },
      [](runtime& rt) { static_cast<void>(rt.master().call(throw_plainly)); },
      [](runtime& rt) {
        static_cast<void>(rt.parallel_for({0, 9}, [](auto) { throw_plainly(); }));
      },
      [](runtime& rt) {
        promise<> never_finalized;
        rt.rpc<throw_plainly>(0, never_finalized);
      }};
  for (const auto& way : ways)
    check_error(try_job({.ranks = 1}, [&](runtime& rt) -> task<> { co_return way(rt); }),
                errc::exception, "a future failed, and nobody read it: ");
}

BOOST_AUTO_TEST_CASE(so_does_a_last_send_on_a_closed_channel) {
  check_error(try_job({},
                      [](runtime& rt) -> task<> {
                        if (rt.rank() != 0) co_return;
                        const channel out = co_await rt.open_channel(1, qos::ack{});
                        co_await out.close();
                        static_cast<void>(out.send(7, 1));
                      }),
              errc::shutdown, "the channel is closed");
}

BOOST_AUTO_TEST_CASE(so_does_a_transfer_that_nobody_waits_for) {
  const std::vector<char> large(100);
  std::vector<char> small(10);
  check_error(try_job({},
                      [&](runtime& rt) -> task<> {
                        static_cast<void>(rt.rank() == 0 ? rt.send_bulk(1, 7, large)
                                                         : rt.receive_bulk(0, 7, small));
                        co_return;
                      }),
              errc::too_large, "bulk transfer ");
}

BOOST_AUTO_TEST_CASE(one_that_an_exception_drops_or_a_scope_reports_does_not) {
  const auto both_fail = [](runtime& rt) -> task<> {
    const future<int> first = rt.rpc<throw_plainly>(0);
    const future<int> second = rt.rpc<throw_plainly>(0);
    co_await first;
    co_await second;
  };
  simulate(1, [&](runtime& rt) -> task<> {
    const future<> tried = start(both_fail(rt));
    check_error(co_await tried.result(), errc::exception, "negative density");
    const scope work{rt};
    static_cast<void>(work.fork(throw_plainly));
    check_error(co_await work.join().result(), errc::exception, "negative density");
    const std::stop_source stop;
    static_cast<void>(rt.sleep(1h, options{.stop = stop}));
    std::stop_source{stop}.request_stop();
  });
}

BOOST_AUTO_TEST_CASE(a_scope_with_no_join_loses_no_task_and_no_failure) {
  const auto left_after = [](duration time, bool cancels) {
    return try_job({.ranks = 1}, [&](runtime& rt) -> task<> {
      const scope work{rt};
      work.post(throw_plainly);
      if (time != duration{}) co_await rt.sleep(time);
      if (cancels) work.cancel();
    });
  };
  check_error(left_after({}, false), errc::misuse, "a scope was left before its tasks had ended");
  check_error(left_after(1ms, false), errc::exception, "and has failed: negative density");
  check_success(left_after({}, true));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(suspended_posts)

namespace {

task<> wait_for_gate(promise<>& gate, int& passed) {
  co_await gate.get_future();
  ++passed;
}

task<> bounce(runtime& rt, const std::string& load, int left) {
  for (int copy = 0; left > 0 && copy < 2; ++copy)
    co_await rt.post<bounce>(1 - rt.rank(), load, left - 1);
}

}  // namespace

BOOST_AUTO_TEST_CASE(they_may_wait_for_a_later_post) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    dist<promise<>> gate{rt.world()};
    dist<int> passed{rt.world(), 0};
    for (int count = 0; rt.rank() == 0 && count < 1000; ++count)
      co_await rt.post<wait_for_gate>(1, gate, passed);
    if (rt.rank() == 0) co_await rt.post(1, [](promise<>& own) { own.set_value(); }, gate);
    co_await rt.quiesce();
    BOOST_TEST(*passed == 1000 * rt.rank());
  });
}

BOOST_AUTO_TEST_CASE(two_ranks_may_flood_each_other_from_them) {
  config settings;
  settings.soft_limit = 64 << 10;
  simulate({.settings = settings}, [](runtime& rt) -> task<> {
    const time_point start = rt.now();
    const std::string load(100, 'x');
    co_await bounce(rt, load, 11);
    co_await rt.quiesce();
    BOOST_TEST((rt.now() - start < 1s));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
