// An actor's failure reaches somebody, or else fails the job.

#include <caf/actor_pool.hpp>
#include <caf/attach_stream_sink.hpp>
#include <caf/attach_stream_source.hpp>

#include "fragile.hpp"

namespace odeon::test {
namespace {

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

}  // namespace odeon::test
