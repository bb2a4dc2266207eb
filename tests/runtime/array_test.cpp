#include <malloc.h>

#include <random>

#include "arrays/balance.hpp"
#include "support/simulated.hpp"
#include "wanderers.hpp"

namespace odeon::test {
namespace {

struct counter {
  std::int64_t value = 0;
  caf::actor companion;
  caf::response_promise owed;
};

template <class Inspector>
auto inspect(Inspector& visit, counter& it) {
  return visit(it.value, it.companion);
}

using where_atom = caf::atom_constant<caf::atom("where")>;
using self_atom = caf::atom_constant<caf::atom("self")>;
using owe_atom = caf::atom_constant<caf::atom("owe")>;
using await_atom = caf::atom_constant<caf::atom("await")>;
using then_atom = caf::atom_constant<caf::atom("then")>;
using skip_atom = caf::atom_constant<caf::atom("skip")>;
using flood_atom = caf::atom_constant<caf::atom("flood")>;
using spin_atom = caf::atom_constant<caf::atom("spin")>;

caf::behavior count(element<counter>* self, std::int64_t factor) {
  self->state.value = factor * self->array().shape().number_of(self->index());
  return {
      [=](caf::add_atom, int more) { self->state.value += more; },
      [=](caf::get_atom) { return self->state.value; },
      [=](where_atom) { return std::tuple{self->index(), runtime_of(self).rank()}; },
      [=](self_atom) { return caf::actor_cast<caf::actor>(self); },
      [=](caf::put_atom, const caf::actor& other) { self->state.companion = other; },
      [=](caf::forward_atom, int x) { return self->delegate(self->state.companion, x); },
      [=](owe_atom) { return self->state.owed = self->make_response_promise(); },
      [=](caf::ok_atom) { std::exchange(self->state.owed, {}).deliver(1); },
      [=](await_atom) { self->request(self->state.companion, caf::infinite, 1).await([](int) {}); },
      [=](then_atom) { self->request(self->state.companion, caf::infinite, 1).then([](int) {}); },
      [=](skip_atom) { self->set_default_handler(caf::skip); },
      [=](skip_atom, bool) { self->set_default_handler(caf::drop); },
      [=](spin_atom, int turns) {
        if (turns > 0) self->array().send(self, self->index(), spin_atom::value, turns - 1);
      },
      [=](flood_atom, int left) {
        self->array().send(self, 1, std::vector<int>(256));
        if (left > 0) self->send(self, flood_atom::value, left - 1);
      },
      [=](caf::close_atom) { self->quit(); },
      [](const std::string& why) { throw std::runtime_error{why}; }};
}

/// Doubles a number, after a while.
caf::behavior slow_doubler(caf::event_based_actor* self, duration wait) {
  return {[=](int x) {
    return respond(self, [](runtime& rt, duration time, int y) -> task<int> {
      co_await rt.sleep(time);
      co_return 2 * y;
    }(runtime_of(self), wait, x));
  }};
}

struct opaque {
  std::string text;
};

caf::behavior plain_caf(caf::stateful_actor<opaque>* self) {
  return {[self](const std::string& more) { return self->state.text += more; }};
}

caf::behavior collector(caf::event_based_actor* self, const actor_array& all) {
  return {[=](caf::get_atom) {
    auto answer = self->make_response_promise<std::int64_t>();
    all.reduce<std::int64_t>(
        std::plus<>{}, caf::get_atom_v,
        on(self, [answer](result<std::int64_t> sum) mutable { answer.deliver(*sum); }));
    return answer;
  }};
}

future<actor_array> counters(runtime& rt, const array_shape& shape,
                             const placement_rule& rule = by_block) {
  return actor_array::create<counter>(rt, shape, rule, count, 10);
}

task<int> rank_that_answers(actor_array all, array_index at) {
  const auto [index, rank] =
      co_await all.request<std::tuple<array_index, int>>(at, where_atom::value);
  BOOST_TEST((index == at));
  co_return rank;
}

/// Rank 0 runs the body on six counters over three ranks.
void with_counters(const std::function<task<>(runtime&, actor_array)>& body) {
  simulate(3, [&](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 6);
    if (rt.rank() == 0) co_await body(rt, all);
  });
}

int last_rank(const array_index&, const array_shape&, int ranks) {
  return ranks - 1;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE(elements_are_where_their_rule_says_in_one_to_three_dimensions) {
  const std::array<placement_rule, 4> rules{by_block, by_cycle, by_hash, last_rank};
  for (const array_shape shape : {array_shape{1}, {50}, {3, 5}, {4, 3, 5}})
    for (const placement_rule& rule : rules)
      simulate(4, [&](runtime& rt) -> task<> {
        const actor_array all = co_await counters(rt, shape, rule);
        std::vector<array_index> own;
        for (std::int64_t number = 0; number < shape.size(); ++number) {
          const array_index at = shape.index_of(number);
          BOOST_TEST(co_await rank_that_answers(all, at) == rule(at, shape, 4));
          if (all.rank_of(at) == rt.rank()) own.push_back(at);
        }
        BOOST_TEST((all.local_elements() == own));
        BOOST_TEST(co_await all.reduce<std::int64_t>(std::plus<>{}, caf::get_atom_v) ==
                   5 * shape.size() * (shape.size() - 1));
      });
  const array_shape ten{10};
  std::string placed;
  for (const placement_rule& rule : std::span{rules}.first(2))
    for (int at = 0; at < 10; ++at) placed += std::to_string(rule(at, ten, 3));
  BOOST_TEST(placed ==
             "0000111222"
             "0120120120");
  BOOST_TEST((array_shape{4, 3, 5}.number_of({2, 1, 4}) == 39));
}

BOOST_AUTO_TEST_CASE(a_broadcast_reaches_each_once_and_a_reduction_reaches_an_actor) {
  with_counters([](runtime& rt, actor_array all) -> task<> {
    co_await all.post(5, caf::add_atom_v, 1000);
    co_await all.broadcast(caf::add_atom_v, 1);
    BOOST_TEST(co_await all.request<std::int64_t>(5, caf::get_atom_v) == 1051);
    const caf::actor asker = rt.system().spawn(collector, all);
    BOOST_TEST(co_await rt.request<std::int64_t>(asker, caf::get_atom_v) == 1156);
  });
}

BOOST_AUTO_TEST_CASE(a_plain_stateful_actor_is_an_element_but_cannot_move) {
  simulate(2, [](runtime& rt) -> task<> {
    const actor_array all = co_await actor_array::create<opaque>(rt, 2, by_cycle, plain_caf);
    if (rt.rank() != 0) co_return;
    co_await all.post(1, "a");
    BOOST_TEST(co_await all.request<std::string>(1, "b") == "ab");
    check_error(co_await all.migrate(1, 0).result(), errc::misuse, "opaque has none");
    check_error(co_await all.rebalance().result(), errc::misuse, "inspect");
  });
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  with_counters([](runtime&, actor_array all) -> task<> {
    check_error(co_await all.post(6, 1).result(), errc::out_of_bounds,
                "no element 6 in an array whose last is 5");
    check_error(co_await all.request({0, 1}, 1).result(), errc::out_of_bounds, "(0, 1)");
    check_error(co_await all.migrate(-1, 0).result(), errc::out_of_bounds, "-1");
    check_error(co_await all.migrate(0, 3).result(), errc::invalid_argument, "no rank 3");
    check_error(co_await all.request<std::string>(4, caf::get_atom_v).result(), errc::actor_error,
                "element 4");
    co_await all.post(3, caf::close_atom_v);
    check_error(co_await all.broadcast(caf::get_atom_v).result(), errc::actor_error, "element 3");
    check_error(co_await all.migrate(3, 0).result(), errc::actor_error,
                "element 3 cannot move: it has ended");
  });
}

BOOST_AUTO_TEST_CASE(a_bad_creation_fails_on_every_rank_and_the_next_works) {
  simulate(3, [](runtime& rt) -> task<> {
    check_error(co_await counters(rt, {4, 0}).result(), errc::invalid_argument, "no element");
    check_error(co_await counters(rt, {1LL << 40, 1LL << 40}).result(), errc::too_large,
                "2147483648");
    check_error(co_await counters(rt, 4 + rt.rank() / 2).result(), errc::misuse, "4 by 1 by 1");
    const placement_rule own = [rank = rt.rank()](const auto&...) { return rank; };
    check_error(co_await counters(rt, 4, own).result(), errc::misuse, "the ranks differ");
    const placement_rule beyond = [](const array_index& at, const auto&...) {
      return static_cast<int>(at.x);
    };
    check_error(co_await counters(rt, 4, beyond).result(), errc::invalid_argument,
                "element 3 on rank 3");
    const actor_array all = co_await counters(rt, 4);
    BOOST_TEST(co_await all.request<std::int64_t>(3, caf::get_atom_v) == 30);
    const std::size_t alive = rt.system().registry().running();
    const std::size_t own_elements = all.local_elements().size();
    co_await all.close();
    check_error(co_await all.post(0, 1).result(), errc::misuse, "closed");
    check_error(co_await all.broadcast(1).result(), errc::misuse, "closed");
    check_error(co_await all.migrate(0, 1).result(), errc::misuse, "closed");
    co_await rt.quiesce();
    BOOST_TEST(rt.system().registry().running() == alive - own_elements);
  });
}

BOOST_AUTO_TEST_CASE(a_timer_that_fires_while_the_array_closes_fails_nothing) {
  const auto tick = [](element<int>* self, duration pause) -> caf::behavior {
    self->delayed_send(self, pause, caf::tick_atom_v);
    return {[=](caf::tick_atom) {
              self->array().send(self, (self->index().x + 1) % 3, caf::add_atom_v);
              self->delayed_send(self, pause, caf::tick_atom_v);
            },
            [](caf::add_atom) {}};
  };
  for (std::uint64_t seed = 0; seed < 100; ++seed)
    simulate({.ranks = 3, .seed = seed, .jitter = 8us}, [&](runtime& rt) -> task<> {
      const actor_array all =
          co_await actor_array::create<int>(rt, 3, by_cycle, tick, duration{300us});
      co_await rt.sleep(3us * static_cast<int>(seed));
      BOOST_TEST(static_cast<bool>(co_await all.close().result()));
    });
}

BOOST_AUTO_TEST_CASE(a_moved_element_keeps_its_state_and_its_old_handle_still_reaches_it) {
  with_counters([](runtime& rt, actor_array all) -> task<> {
    const caf::actor old = co_await all.request<caf::actor>(5, self_atom::value);
    co_await all.post(5, caf::put_atom_v, rt.system().spawn(slow_doubler, duration{}));
    for (const int rank : {1, 1, 0, 2, 0}) {
      co_await all.post(5, caf::add_atom_v, 1);
      co_await all.migrate(5, rank);
      BOOST_TEST(all.rank_of(5) == rank);
      BOOST_TEST(co_await rank_that_answers(all, 5) == rank);
      BOOST_TEST(co_await all.request<int>(5, caf::forward_atom_v, 21) == 42);
    }
    co_await rt.post(old, caf::add_atom_v, 100);
    BOOST_TEST(co_await rt.request<std::int64_t>(old, caf::get_atom_v) == 155);

    // What it has left behind goes, once nothing refers to it.
    co_await rt.sleep(5s);
    const auto running = [](runtime& here) { return here.system().registry().running(); };
    BOOST_TEST(co_await rt.rpc(1, running) == 2U);
  });
}

BOOST_AUTO_TEST_CASE(an_element_moves_only_when_it_is_in_the_middle_of_nothing) {
  with_counters([](runtime& rt, actor_array all) -> task<> {
    co_await all.broadcast(caf::put_atom_v, rt.system().spawn(slow_doubler, duration{10ms}));
    const time_point start = rt.now();
    co_await all.post(2, await_atom::value);
    co_await all.migrate(2, 0);
    co_await all.post(2, then_atom::value);
    co_await all.migrate(2, 2);
    BOOST_TEST((rt.now() - start >= 20ms));

    const future<int> owed = all.request<int>(3, owe_atom::value);
    check_error(co_await all.migrate(3, 0).result(), errc::unavailable, "it owes an answer");
    const future<> moved = all.migrate(3, 0);
    co_await rt.sleep(1ms);
    co_await all.post(3, caf::ok_atom_v);
    BOOST_TEST(co_await owed == 1);
    co_await moved;

    co_await all.post(4, skip_atom::value);
    co_await all.post(4, 1.5);
    check_error(co_await all.migrate(4, 0).result(), errc::unavailable, "skipped a message");
    BOOST_TEST(co_await rank_that_answers(all, 4) == 2);
    co_await all.post(4, skip_atom::value, false);
  });
}

BOOST_AUTO_TEST_CASE(no_message_is_lost_repeated_or_reordered_while_elements_move) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    testing::cluster_options options{
        .ranks = 2 + static_cast<int>(seed % 4), .seed = seed, .jitter = 1us * (1 << seed % 7)};
    options.settings.workers = 1 + static_cast<int>(seed % 3);
    simulate(options,
             [](runtime& rt) -> task<> { BOOST_TEST(co_await write_while_moving(rt, 7, 40) > 0); });
  }
}

BOOST_AUTO_TEST_CASE(rebalancing_spreads_the_busy_elements_and_leaves_the_rest) {
  simulate(4, [](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 32);
    const auto spin = [&]() -> task<> {
      for (int at = 0; at < 8 && rt.rank() == 0; ++at)
        co_await all.post(at, spin_atom::value, 200'000 / 8);
      co_await rt.quiesce();
    };
    co_await spin();
    if (rt.rank() == 0) BOOST_TEST(co_await all.rebalance() >= 6);
    co_await rt.world().barrier();
    const std::vector<array_index> own = all.local_elements();
    BOOST_TEST(std::ranges::count_if(own, [](const array_index& at) { return at.x < 8; }) == 2);
    BOOST_TEST(all.rank_of(31) == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_plan_moves_each_element_once_and_never_makes_the_worst_rank_worse) {
  std::mt19937_64 random{7};
  for (int round = 0; round < 500; ++round) {
    const auto ranks = static_cast<std::size_t>(1 + random() % 9);
    std::vector<detail::element_load> loads(random() % 200);
    std::vector<std::int64_t> totals(ranks);
    std::int64_t largest = 0;
    for (std::int64_t number = 0; detail::element_load & each : loads) {
      const std::size_t rank = random() % ranks % (1 + random() % ranks);
      each = {number++, static_cast<std::int64_t>(rank),
              1 + static_cast<std::int64_t>(random() % (2ULL << random() % 20))};
      totals[rank] += each.nanoseconds;
      largest = std::max(largest, each.nanoseconds);
    }
    const std::int64_t worst = std::ranges::max(totals);
    const std::int64_t mean = std::reduce(totals.begin(), totals.end()) / std::ssize(totals);
    std::set<std::int64_t> moved;
    for (const detail::element_load& each : detail::even_out(loads, static_cast<int>(ranks))) {
      BOOST_TEST(moved.insert(each.number).second);
      const detail::element_load& before = loads.at(static_cast<std::size_t>(each.number));
      totals.at(static_cast<std::size_t>(before.rank)) -= before.nanoseconds;
      totals.at(static_cast<std::size_t>(each.rank)) += before.nanoseconds;
    }
    BOOST_TEST(std::ranges::max(totals) <= std::min(worst, mean + mean / 50 + largest));
  }
}

BOOST_AUTO_TEST_CASE(a_flood_by_index_is_held_to_the_links_credit) {
  simulate({.ranks = 2, .settings = small_limits()}, [](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 2);
    if (rt.rank() != 0) co_return;
    for (int sent = 0; sent < 20'000; ++sent) {
      co_await all.post(1, caf::add_atom_v, 1);
      if (sent % 500 == 0)
        BOOST_TEST(testing::statistics_of(rt).outstanding_bytes < 2 * small_limits().soft_limit);
    }
    BOOST_TEST(co_await all.request<std::int64_t>(1, caf::get_atom_v) == 20'010);
  });
}

BOOST_AUTO_TEST_CASE(an_element_that_is_held_back_holds_up_no_round) {
  simulate({.ranks = 2, .settings = small_limits()}, [](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 2);
    if (rt.rank() != 0) co_return;
    co_await all.request(1, skip_atom::value);
    co_await all.post(0, flood_atom::value, 1000);
    co_await rt.sleep(1ms);
    check_error(co_await all.migrate(0, 1).result(), errc::unavailable, "held back");
    const future<> moved = all.migrate(0, 1);
    co_await all.post(1, caf::close_atom_v);
    co_await moved;
  });
}

BOOST_AUTO_TEST_CASE(a_post_that_fails_after_waiting_for_a_round_tells_only_its_future) {
  testing::cluster_options options;
  options.settings.max_message = 128 << 10;
  simulate(options, [](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 4);
    if (rt.rank() != 0) co_return;
    const std::string large(200 << 10, 'x');
    for (const future<> moved = all.migrate(0, 1); !moved.is_ready(); co_await rt.sleep(1us))
      check_error(co_await all.post(3, large).result(), errc::too_large, "message to rank 1");
  });
}

BOOST_AUTO_TEST_CASE(after_a_loss_every_call_fails_and_none_hangs) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto options =
        surviving(4, {death(static_cast<int>(seed % 4), 100us + 7us * seed)}, seed);
    simulate(options, [](runtime& rt) -> task<> {
      const actor_array all = co_await counters(rt, 8);
      const future<int> owed = all.request<int>(rt.rank(), owe_atom::value);
      result<> status;
      for (int round = 0; status; ++round) {
        status = co_await all.migrate(4 + rt.rank(), round % 4).result();
        if (status) status = co_await all.broadcast(caf::add_atom_v, 1).result();
      }
      if (status.error().code() == errc::shutdown) co_return;
      check_error(status, errc::peer_lost, "lost rank");
      check_error(co_await owed.result(), errc::peer_lost, "lost rank");
    });
  }
}

BOOST_AUTO_TEST_CASE(after_a_loss_an_error_names_the_call_that_was_made) {
  simulate(surviving(3, {death(2, 10ms)}), [](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, 9);
    const auto check = [](const auto& outcome, const std::string& call) {
      BOOST_REQUIRE(!outcome);
      const std::string text = outcome.error().what();
      BOOST_TEST(text.starts_with(call + ": lost rank 2"), text);
    };
    if (rt.rank() == 2) co_return co_await rt.sleep(1s);
    // The first two are under way when the rank dies.
    const future<> closed = all.close();
    check(co_await counters(rt, 9).result(), "create");
    check(co_await closed.result(), "close");
    check(co_await counters(rt, 9).result(), "create");
    check(co_await all.request<int>(0, caf::get_atom_v).result(), "request");
    check(co_await all.post(0, caf::add_atom_v, 1).result(), "post");
    check(co_await all.broadcast(caf::add_atom_v, 1).result(), "broadcast");
    check(co_await all.reduce<int>(std::plus<>{}, caf::get_atom_v).result(), "reduce");
    check(co_await all.migrate(0, 1).result(), "migrate");
    check(co_await all.rebalance().result(), "rebalance");
    check(co_await all.close().result(), "close");
    check(co_await rt.world().split(0, 0).result(), "split");
  });
}

BOOST_AUTO_TEST_CASE(closing_does_not_wait_for_a_survivor_that_has_given_up) {
  const auto options = surviving(3, {death(0, 10ms)});
  simulate(options, [](runtime& rt) -> task<> {
    const actor_array first = co_await counters(rt, 8);
    // It takes no place among the world's collectives.
    promise<> both;
    if (rt.rank() == 0) rt.world().barrier(both);
    first.close(both);
    if (rt.rank() != 0) rt.world().barrier(both);
    co_await both.finalize();
    const actor_array second = co_await counters(rt, 8);
    if (rt.rank() != 1) co_return co_await rt.sleep(1s);
    check_error(co_await second.close().result(), errc::peer_lost, "lost rank 0");
  });
}

// As one does that is told of the loss by another rank's error, before it has noticed it.
BOOST_AUTO_TEST_CASE(a_survivor_may_skip_closing_and_quiesce_before_it_knows_of_the_loss) {
  const auto options = surviving(3, {death(0, 1ms)});
  int met = 0;
  const rank_body body = [&](runtime& rt) -> task<> {
    const actor_array array = co_await counters(rt, 8);
    if (rt.rank() == 0) co_return co_await array.close();
    if (rt.rank() == 2) check_error(co_await array.close().result(), errc::peer_lost, "rank 0");
    co_await rt.quiesce();
    ++met;
  };
  simulate(options, body);
  BOOST_TEST(met == 2);
}

BOOST_AUTO_TEST_CASE(a_rank_that_skips_closing_with_no_loss_is_reported) {
  const auto options = surviving(2);
  const rank_body body = [](runtime& rt) -> task<> {
    const actor_array array = co_await counters(rt, 8);
    if (rt.rank() == 0) co_await array.close();
    co_await rt.quiesce();
  };
  check_error(try_job(options, body), errc::deadlock, "quiesce");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_million_elements)

BOOST_AUTO_TEST_CASE(they_fit_answer_and_end) {
  constexpr std::int64_t size = 1'000'000;
  const auto heap = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
  const std::size_t before = heap();
  simulate(2, [&](runtime& rt) -> task<> {
    const actor_array all = co_await counters(rt, {100, 100, 100});
    co_await rt.quiesce();
    if (rt.rank() != 0) co_return;
    BOOST_TEST_MESSAGE((heap() - before) / size << " bytes for each element");
    BOOST_TEST((heap() - before) / size < 2048U);
    BOOST_TEST(co_await all.reduce<std::int64_t>(std::plus<>{}, caf::get_atom_v) ==
               5 * size * (size - 1));
    co_await all.migrate({99, 99, 99}, 0);
    BOOST_TEST(co_await rank_that_answers(all, {99, 99, 99}) == 0);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
