#include <numeric>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// A reliable network, and datagrams with every kind of fault.
std::vector<testing::cluster_options> networks(int ranks = 2) {
  std::vector<testing::cluster_options> all{{.ranks = ranks}};
  for (std::uint64_t seed = 0; seed < 8; ++seed)
    all.push_back({.ranks = ranks,
                   .seed = seed,
                   .datagrams = true,
                   .faults = {.drop = 0.2, .duplicate = 0.05, .reorder = 0.2, .corrupt = 0.02}});
  return all;
}

subscription collect(runtime& rt, tag label, std::vector<int>& into) {
  return rt.subscribe(
      label, on(rt.master(), [&into](tagged_message next) { into.push_back(next.as<int>()); }));
}

std::vector<int> counting(int count) {
  std::vector<int> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

struct sum_state {
  int sum = 0;
};

caf::behavior adder(caf::stateful_actor<sum_state>* self) {
  return {[self](int number, const std::string&) {
            self->state.sum = (self->state.sum * 3) % 1009 + number;
          },
          [self](caf::get_atom) { return self->state.sum; }};
}

struct listener_state {
  subscription heard;
  std::string text;
};

caf::behavior listener(caf::stateful_actor<listener_state>* self) {
  self->state.heard = runtime_of(self).subscribe(
      "words", on(self, [self](const tagged_message& next) { self->state.text += next.text(); }));
  return {[self](caf::get_atom) { return self->state.text; }};
}

caf::behavior failing_listener(caf::stateful_actor<listener_state>* self) {
  self->state.heard = runtime_of(self).subscribe(
      "words", on(self, [](const tagged_message&) { throw std::runtime_error{"no"}; }));
  return {[](caf::get_atom) {}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(channels)

BOOST_AUTO_TEST_CASE(messages_arrive_once_and_in_order_on_every_network) {
  for (const testing::cluster_options& network : networks(3))
    for (const qos::attributes& kind :
         std::vector<qos::attributes>{qos::ack{.window = 16}, qos::noop{}})
      simulate(network, [&](runtime& rt) -> task<> {
        std::vector<int> heard;
        const subscription inbox = collect(rt, "data", heard);
        const channel next = co_await rt.open_channel((rt.rank() + 1) % 3, kind);
        BOOST_TEST(next.attributes().type == kind.type);
        promise<> all;
        for (const int number : counting(300)) next.send("data", number, all);
        co_await all.finalize();
        co_await next.close();
        co_await rt.quiesce();
        BOOST_TEST(heard == counting(300));
        BOOST_TEST(next.statistics().sent == 300U);
        BOOST_TEST(rt.channels().empty());
      });
}

BOOST_AUTO_TEST_CASE(quiesce_and_exit_wait_for_sends_that_nobody_awaits) {
  for (const testing::cluster_options& network : networks()) {
    std::vector<int> heard;
    subscription inbox;
    simulate(network, [&](runtime& rt) -> task<> {
      if (rt.rank() == 1) inbox = collect(rt, 7, heard);
      const channel other = co_await rt.open_channel(1, qos::ack{.window = 4});
      const auto send_some = [&] {
        for (int number = 0; rt.rank() == 0 && number < 100; ++number)
          static_cast<void>(other.send(7, number));
      };
      send_some();
      co_await rt.quiesce();
      if (rt.rank() == 0) BOOST_TEST(heard.size() == 100U);
      send_some();
    });
    BOOST_TEST(heard.size() == 200U);
  }
}

BOOST_AUTO_TEST_CASE(a_subscription_knows_nothing_of_channels) {
  simulate(2, [](runtime& rt) -> task<> {
    std::vector<int> heard;
    if (rt.rank() == 0) {
      co_await rt.send(1, 5, 0);
      const channel other = co_await rt.open_channel(1, qos::ack{});
      co_await other.send(5, 1);
      co_await other.send(6, -1);
    }
    co_await rt.quiesce();
    // What came before it has waited, and so does what comes after it.
    subscription inbox = collect(rt, 5, heard);
    check_throws([&] { static_cast<void>(collect(rt, 5, heard)); }, errc::misuse, "already");
    co_await rt.quiesce();
    inbox.cancel();
    co_await rt.world().barrier();
    if (rt.rank() == 0) co_await rt.send(1, 5, 2);
    co_await rt.quiesce();
    if (rt.rank() == 1) BOOST_TEST(heard == counting(2));
    inbox = collect(rt, 5, heard);
    co_await rt.quiesce();
    BOOST_TEST(heard == counting(rt.rank() == 1 ? 3 : 0));
    co_await read_waiting(rt, rt.rank(), 6);
  });
}

BOOST_AUTO_TEST_CASE(an_actor_subscribes) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor hearer = co_await rt.spawn_on<listener>(1);
    const channel other = co_await rt.open_channel(1, qos::ack{.after_handler = true});
    for (const char* word : {"one ", "by ", "one"}) co_await other.send("words", word);
    BOOST_TEST(co_await rt.request<std::string>(hearer, caf::get_atom_v) == "one by one");
  });
}

BOOST_AUTO_TEST_CASE(a_send_reaches_an_actors_mailbox) {
  for (const testing::cluster_options& network : networks())
    for (const int peer : {0, 1})
      simulate_first(network, [&](runtime& rt) -> task<> {
        const caf::actor target = co_await rt.spawn_on<adder>(peer);
        const channel other = co_await rt.open_channel(peer, qos::ack{});
        int expected = 0;
        promise<> all;
        for (const int number : counting(50)) {
          other.send(target, number, std::string(3000, 'x'), all);
          expected = (expected * 3) % 1009 + number;
        }
        co_await all.finalize();
        BOOST_TEST(co_await rt.request<int>(target, caf::get_atom_v) == expected);
        const caf::actor elsewhere = co_await rt.spawn_on<adder>(1 - peer);
        check_error(co_await other.send(elsewhere, 1).result(), errc::invalid_argument,
                    "is on rank");
      });
}

BOOST_AUTO_TEST_CASE(an_acknowledgement_may_wait_for_the_handler) {
  simulate(2, [](runtime& rt) -> task<> {
    std::vector<int> heard;
    if (rt.rank() == 1) {
      co_await rt.sleep(1s);
      const subscription inbox = collect(rt, 1, heard);
      co_return co_await rt.world().barrier();
    }
    const time_point start = rt.now();
    const channel prompt = co_await rt.open_channel(1, qos::ack{});
    const channel patient = co_await rt.open_channel(1, qos::ack{.after_handler = true});
    co_await prompt.send(1, 0);
    BOOST_TEST((rt.now() - start < 1s));
    co_await patient.send(1, 1);
    BOOST_TEST((rt.now() - start >= 999ms));

    const caf::actor target = co_await rt.spawn_on<adder>(1);
    const std::string text;
    co_await patient.send(target, 1, text);
    caf::anon_send_exit(target, caf::exit_reason::kill);
    co_await rt.sleep(1ms);
    check_error(co_await patient.send(target, 1, text).result(), errc::refused, "rank 1");
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(the_peer_may_refuse_with_a_reason) {
  for (const testing::cluster_options& network : networks())
    simulate(network, [](runtime& rt) -> task<> {
      rt.accept_channels([](int rank, const qos::attributes& settings) -> result<> {
        if (settings.type == "ack") return {};
        return error{errc::refused, "rank " + std::to_string(rank) + " must ask for acks"};
      });
      co_await rt.world().barrier();
      if (rt.rank() == 1) co_return;
      check_error(co_await rt.open_channel(1, qos::noop{}).result(), errc::refused,
                  "rank 0 must ask for acks");
      check_error(co_await rt.open_channel(1, qos::ack{.window = -1}).result(),
                  errc::invalid_argument, "window");
      check_error(co_await rt.open_channel(2, qos::ack{}).result(), errc::invalid_argument,
                  "no rank 2");
      BOOST_TEST(rt.channels().empty());
    });
}

BOOST_AUTO_TEST_CASE(a_program_registers_a_type_of_its_own) {
  simulate(3, [](runtime& rt) -> task<> {
    qos::component own = *qos::registry{}.find("noop");
    own.type = "own";
    if (rt.rank() != 2) rt.register_qos(own);
    std::vector<int> heard;
    const subscription inbox = collect(rt, 0, heard);
    co_await rt.world().barrier();
    if (rt.rank() == 0) {
      check_throws([&] { rt.register_qos(own); }, errc::invalid_argument, "own");
      const qos::attributes wanted{"own"};
      const channel other = co_await rt.open_channel(1, wanted);
      co_await other.send(0, 0);
      check_error(co_await rt.open_channel(2, wanted).result(), errc::refused, "own");
    }
    co_await rt.quiesce();
    BOOST_TEST(heard == counting(rt.rank() == 1 ? 1 : 0));
  });
}

BOOST_AUTO_TEST_CASE(both_ends_send_and_either_closes) {
  simulate(2, [](runtime& rt) -> task<> {
    std::vector<int> heard;
    const subscription inbox = collect(rt, 0, heard);
    if (rt.rank() == 0) co_await rt.open_channel(1, qos::ack{});
    co_await rt.world().barrier();
    const channel own = rt.channels().at(0);
    BOOST_TEST(own.peer() == 1 - rt.rank());
    co_await own.send(0, 0);
    co_await rt.world().barrier();
    if (rt.rank() == 1) co_await own.close();
    co_await rt.quiesce();
    BOOST_TEST(heard == counting(1));
    check_error(co_await own.send(0, 1).result(), errc::shutdown, "closed");
    co_await own.close();
  });
}

BOOST_AUTO_TEST_CASE(every_operation_takes_each_kind_of_completion) {
  simulate_first({}, [](runtime& rt) -> task<> {
    promise<channel> opened;
    rt.open_channel(1, qos::ack{},
                    on(rt.master(), [&](result<channel> made) { opened.set_value(*made); }));
    const channel first = co_await opened.get_future();
    int called = 0;
    const auto count = [&](const result<>& status) { called += status ? 1 : 0; };
    promise<> counted;
    rt.open_channel(1, qos::noop{}, counted);
    first.send(0, 0, counted);
    first.send(0, 0, on(rt.master(), count));
    first.close(on(rt.master(), count));
    first.close(counted);
    co_await counted.finalize();
    co_await rt.sleep(1ms);
    BOOST_TEST(called == 2);
    BOOST_TEST(rt.channels().size() == 1U);
    co_await read_waiting(rt, 1, 0);
  });
}

BOOST_AUTO_TEST_CASE(a_failed_send_says_that_delivery_is_unknown) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const channel timed =
        co_await rt.open_channel(1, qos::ack{.after_handler = true, .deadline = 1s});
    check_error(co_await timed.send(0, 0).result(), errc::timed_out, "delivery is unknown");
    const channel other = co_await rt.open_channel(1, qos::ack{.after_handler = true});
    check_error(co_await other.send(0, 0, options{.deadline = 1s}).result(), errc::timed_out,
                "send to rank 1: its deadline passed; delivery is unknown");
    const std::stop_source stop;
    const future<> stopped = other.send(0, 0, options{.stop = stop});
    stop.request_stop();
    check_error(co_await stopped.result(), errc::cancelled, "delivery is unknown");
  });
}

BOOST_AUTO_TEST_CASE(a_channel_is_an_actor) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const channel other = co_await rt.open_channel(1, qos::ack{});
    co_await other.send(0, "four");
    const caf::actor handle = other.actor();
    const auto seen = co_await rt.request<qos::channel_statistics>(handle, caf::get_atom_v);
    BOOST_TEST(seen.sent_bytes == 4U);
    BOOST_TEST(co_await rt.rpc(
                   1,
                   [](runtime& there, caf::actor remote) -> task<std::uint64_t> {
                     co_return (
                         co_await there.request<qos::channel_statistics>(remote, caf::get_atom_v))
                         .sent;
                   },
                   handle) == 1U);
    bool has_ended = false;
    handle->attach_functor([&](const caf::error& reason) { has_ended = !reason; });
    caf::anon_send_exit(handle, caf::exit_reason::user_shutdown);
    co_await rt.sleep(10ms);
    BOOST_TEST(has_ended);
    BOOST_TEST(rt.channels().empty());
    co_await read_waiting(rt, 1, 0);
  });
}

BOOST_AUTO_TEST_CASE(an_urgent_channel_passes_a_bulk_one) {
  for (const testing::cluster_options& network : {testing::cluster_options{}, {.datagrams = true}})
    simulate_first(network, [](runtime& rt) -> task<> {
      const channel bulk =
          co_await rt.open_channel(1, qos::ack{.window_bytes = 256 << 10, .credit = 64 << 20});
      const channel urgent = co_await rt.open_channel(1, qos::ack{.priority = 1});
      const std::vector<char> large(16 << 20);
      const future<> slow = bulk.send(0, large);
      co_await urgent.send(1, 0);
      BOOST_TEST(!slow.is_ready());
      co_await slow;
      for (const int label : {0, 1}) co_await read_waiting(rt, 1, label);
    });
}

BOOST_AUTO_TEST_CASE(sends_that_nobody_takes_are_bounded_and_reported) {
  const result<int> ended = try_job({}, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) co_return;
    const channel other =
        co_await rt.open_channel(1, qos::ack{.credit = 64 << 10, .queue = 256 << 10});
    const std::vector<char> part(32 << 10);
    const auto ignored = [](const result<>&) {};
    for (int count = 0; count < 15; ++count) other.send(9, part, on(rt.master(), ignored));
    check_error(co_await other.send(9, part).result(), errc::overloaded, "rank 1");
  });
  check_error(ended, errc::deadlock, "operation on a channel to rank 1");
  check_error(ended, errc::deadlock, "message with tag 9");
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_handler_that_never_comes_is_reported) {
  for (const testing::cluster_options& network : networks()) {
    const result<int> ended = try_job(network, [](runtime& rt) -> task<> {
      if (rt.rank() == 1) co_return;
      const channel other = co_await rt.open_channel(1, qos::ack{.after_handler = true});
      co_await other.send(9, 0);
    });
    check_error(ended, errc::deadlock, "operation on a channel to rank 1");
  }
}

BOOST_AUTO_TEST_CASE(lost_word_of_a_late_handler_is_no_deadlock) {
  for (std::uint64_t seed = 0; seed < 40; ++seed)
    simulate({.seed = seed, .datagrams = true, .faults = {.drop = 0.3}}, [](runtime& rt) -> task<> {
      std::vector<int> heard;
      subscription late;
      if (rt.rank() == 0) {
        const channel other = co_await rt.open_channel(1, qos::ack{.after_handler = true});
        co_await other.send(9, 5);
      } else {
        co_await rt.sleep(5s);
        late = collect(rt, 9, heard);
      }
      co_await rt.world().barrier();
      BOOST_TEST(heard.size() == static_cast<std::size_t>(rt.rank()));
    });
}

BOOST_AUTO_TEST_CASE(a_handler_that_throws_refuses_its_message) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor thrower = co_await rt.spawn_on<failing_listener>(1);
    co_await rt.request(thrower, caf::get_atom_v);
    const channel other = co_await rt.open_channel(1, qos::ack{.after_handler = true});
    check_error(co_await other.send("words", 0).result(), errc::refused, "could not deliver");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
