// Ranks that die or stop in the simulation, at seeded moments.

#include <random>
#include <set>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using testing::mishap;
using ranks = std::vector<int>;

/// A surviving job that soon fills its queues and soon gives up a silent rank.
testing::cluster_options impatient(int size, std::vector<mishap> mishaps, std::uint64_t seed = 0) {
  testing::cluster_options options = surviving(size, std::move(mishaps), seed);
  options.settings = small_limits(options.settings);
  options.settings.failure_timeout = 100ms;
  return options;
}

/// `victims` of the ranks die within `span`. Odd seeds run on lossy datagrams, where only silence
/// tells.
testing::cluster_options seeded(int size, int victims, duration span, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  std::vector<mishap> deaths;
  for (int count = 0; count < victims; ++count) {
    const auto rank = static_cast<int>(random() % static_cast<unsigned>(size));
    deaths.push_back(death(rank, duration{static_cast<long>(random() >> 1) % span.count()}));
  }
  testing::cluster_options options = impatient(size, deaths, seed);
  options.datagrams = seed % 2 == 1;
  if (options.datagrams) options.faults = {.drop = 0.05, .duplicate = 0.02, .reorder = 0.1};
  return options;
}

ranks members_of(const team& some) {
  ranks all;
  for (int member = 0; member < some.size(); ++member) all.push_back(some.world_rank(member));
  return all;
}

caf::behavior silent(caf::event_based_actor* self) {
  return {[self, kept = std::vector<caf::response_promise>{}](int) mutable {
    kept.push_back(self->make_response_promise());
    return caf::delegated<int>{};
  }};
}

struct notes_state {
  std::multiset<std::string> notes;
};

/// Monitors, links to and asks each actor that it is given, and notes the errors that come of it.
caf::behavior witness(caf::stateful_actor<notes_state>* self) {
  const auto note = [self](const char* what, const caf::error& reason) {
    self->state.notes.insert(what + std::string{": "} + detail::from_actor_error(reason).what());
  };
  self->set_down_handler([=](const caf::down_msg& down) { note("down", down.reason); });
  self->set_exit_handler([=](const caf::exit_msg& exit) {
    if (!exit.source) return self->quit();
    note("exit", exit.reason);
  });
  return {[=](const caf::actor& other) {
            self->monitor(other);
            self->link_to(other);
            self->send(other, 1);
            self->request(other, caf::infinite, 1)
                .then([](int) {}, [=](const caf::error& reason) { note("request", reason); });
          },
          [=](caf::get_atom) {
            const auto notes = std::exchange(self->state.notes, {});
            return std::vector<std::string>{notes.begin(), notes.end()};
          }};
}

template <class T>
task<> check_lost(future<T> operation, const char* name) {
  const result<T> outcome = co_await operation.result();
  check_error(outcome, errc::peer_lost, name);
  check_error(outcome, errc::peer_lost, "rank 1");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lost_ranks)

BOOST_AUTO_TEST_CASE(by_default_the_job_ends_and_names_the_rank) {
  const auto sleep = [](runtime& rt) -> task<> { co_await rt.sleep(1h); };
  check_error(try_job({.ranks = 5, .mishaps = {death(3, 1s)}}, sleep), errc::peer_lost,
              "lost rank 3: its link closed");
  check_error(try_job({.ranks = 5, .mishaps = {{mishap::kind::pause, 3, 1s}}}, sleep),
              errc::peer_lost, "lost rank 3: it has not answered within failure_timeout (10s)");
  check_error(try_job({.mishaps = {death(2, 1s)}}, sleep), errc::invalid_argument, "names rank 2");
}

BOOST_AUTO_TEST_CASE(a_pause_within_the_timeout_is_no_death) {
  const std::vector<mishap> nap{{mishap::kind::pause, 1, 1s}, {mishap::kind::resume, 1, 10s}};
  testing::cluster_options options{.ranks = 4, .mishaps = nap};
  const auto meet = [](runtime& rt) -> task<> {
    co_await rt.sleep(2s);
    BOOST_TEST(co_await rt.world().allreduce(1, std::plus<>{}) == 4);
  };
  simulate(options, meet);
  options.settings.failure_timeout = 0s;
  options.mishaps.back().at = 10min;
  simulate(options, meet);
}

BOOST_AUTO_TEST_CASE(every_pending_operation_fails_once_and_so_does_every_later_one) {
  for (const bool datagrams : {false, true}) {
    auto options = impatient(2, {{mishap::kind::pause, 1, 10ms}, death(1, 20ms)});
    options.datagrams = datagrams;
    simulate(options, [](runtime& rt) -> task<> {
      if (rt.rank() == 1) co_return co_await rt.sleep(1h);
      const caf::actor actor = co_await rt.spawn_on<silent>(1);
      const auto far =
          co_await rt.rpc(1, [](runtime& there) { return there.allocate<char>(8 << 20); });
      const channel other = co_await rt.open_channel(1, qos::ack{});
      std::vector<char> large(8 << 20);
      co_await rt.sleep(15ms);
      for (int round = 0; round < 2; ++round) {
        const std::array all{
            start(check_lost(rt.rpc(1, [] {}), "rpc")),
            start(check_lost(rt.request(actor, 1), "request")),
            start(check_lost(rt.open_channel(1, qos::noop{}), "open")),
            start(check_lost(other.send(0, 0), "send")),
            start(check_lost(other.close(), "")),
            start(check_lost(rt.send_bulk(1, 0, large).done(), "bulk transfer to")),
            start(check_lost(rt.receive_bulk(1, 0, large).done(), "bulk transfer from")),
            start(check_lost(rt.world().barrier(), "barrier")),
            start(check_lost(rt.post(1, [](const std::vector<char>&) {}, large), "post"))};
        for (const future<>& each : all) co_await each;
        BOOST_TEST(rt.lost_ranks() == ranks{1});
        co_await check_lost(rt.put(large, far), "put");
      }
      // Nobody reads these, and the job goes on.
      static_cast<void>(rt.post(1, [] {}));
      caf::anon_send(actor, 1);
      co_await rt.quiesce();
    });
  }
}

BOOST_AUTO_TEST_CASE(its_calls_that_wait_for_a_dist_hold_nobody_up) {
  simulate(impatient(3, {death(1, 10ms)}), [](runtime& rt) -> task<> {
    if (rt.rank() == 1) {
      dist<int> early{rt.world(), 0};
      const auto touch = [](int&) {};
      static_cast<void>(rt.post(0, touch, early));
      static_cast<void>(rt.post({2, place::any_worker}, touch, early));
      co_await rt.sleep(1h);
    }
    co_await rt.sleep(50ms);
    co_await rt.quiesce();
    BOOST_TEST(rt.lost_ranks() == ranks{1});
  });
}

BOOST_AUTO_TEST_CASE(monitors_and_links_fire_and_requests_are_answered) {
  simulate_first(impatient(3, {death(1, 10ms)}), [](runtime& rt) -> task<> {
    using texts = std::vector<std::string>;
    const caf::actor doomed = co_await rt.spawn_on<silent>(1);
    const caf::actor early = rt.system().spawn(witness);
    co_await rt.post(early, doomed);
    co_await rt.sleep(1s);
    // One that has never seen a handle of the lost rank is told as well.
    const caf::actor late = co_await rt.spawn_on<witness>(2);
    co_await rt.post(late, doomed);
    co_await rt.sleep(1s);
    for (const caf::actor& each : {early, late}) {
      const texts notes = co_await rt.request<texts>(each, caf::get_atom_v);
      BOOST_TEST_REQUIRE(notes.size() == 3U);
      BOOST_TEST(notes[0].starts_with("down: lost rank 1"), notes[0]);
      BOOST_TEST(notes[1].starts_with("exit: lost rank 1"), notes[1]);
      BOOST_TEST(notes[2].starts_with("request: request to rank 1: lost rank 1"), notes[2]);
    }
  });
}

BOOST_AUTO_TEST_CASE(collectives_are_right_or_fail_and_shrinking_gives_one_team) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const auto options = seeded(7, 1 + static_cast<int>(seed % 3), 400us, seed);
    std::map<int, std::vector<ranks>> histories;
    simulate(options, [&](runtime& rt) -> task<> {
      team alive = rt.world();
      std::vector<ranks> history;
      for (int round = 0; round < 12; ++round) {
        const ranks expected = members_of(alive);
        const result<ranks> seen = co_await alive.allgather(rt.rank()).result();
        if (!seen && seen.error().code() == errc::shutdown) co_return;  // It is dead, and unwinds.
        BOOST_TEST((seen ? *seen == expected : seen.error().code() == errc::peer_lost));
        const result<team> half = co_await alive.split(rt.rank() % 2, 0).result();
        // Every member of a new team has it, or this would wait for ever.
        if (half) static_cast<void>(co_await half->barrier().result());
        alive = co_await alive.shrink();
        history.push_back(members_of(alive));
        if (round == 10) co_await rt.sleep(1s);
      }
      co_await rt.quiesce();
      BOOST_TEST(alive.size() + std::ssize(rt.lost_ranks()) == 7);
      histories[rt.rank()] = history;
    });
    BOOST_TEST_REQUIRE(histories.size() >= 4U, "seed " << seed);
    for (const auto& [rank, history] : histories) {
      BOOST_TEST((history == histories.begin()->second), "seed " << seed);
      BOOST_TEST(history.back().size() == histories.size(), "seed " << seed);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_split_does_not_wait_for_a_survivor_that_has_given_up) {
  int uneven = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::set<int> splits_begun;
    simulate(seeded(5, 1, 200us, seed), [&](runtime& rt) -> task<> {
      int begun = 0;
      while (co_await rt.world().barrier().result()) {
        ++begun;
        const result<team> half = co_await rt.world().split(rt.rank() % 2, 0).result();
        if (!half) break;
      }
      const result<team> alive = co_await rt.world().shrink().result();
      if (!alive && alive.error().code() == errc::shutdown) co_return;
      const team again = co_await alive->split(0, 0);
      BOOST_TEST(again.size() == 4, "seed " << seed);
      splits_begun.insert(begun);
    });
    uneven += splits_begun.size() > 1 ? 1 : 0;
  }
  BOOST_TEST(uneven > 0);
}

BOOST_AUTO_TEST_CASE(a_split_that_meets_another_collective_fails_and_spoils_no_later_one) {
  simulate(impatient(3, {}), [](runtime& rt) -> task<> {
    std::stop_source stop;
    stop.request_stop();
    const odeon::options stopped{.stop = stop};
    if (rt.rank() == 1) {
      check_error(co_await rt.world().barrier().result(), errc::misuse, "split");
      check_error(co_await rt.world().barrier(stopped).result(), errc::cancelled, "barrier");
      check_error(co_await rt.world().split(0, 0, stopped).result(), errc::cancelled, "split");
      check_error(co_await rt.world().broadcast(0, 3).result(), errc::invalid_argument, "root 3");
    } else {
      check_error(co_await rt.world().split(0, 0).result(), errc::misuse, "barrier");
      check_error(co_await rt.world().split(0, 0).result(), errc::cancelled, "gave up");
      check_error(co_await rt.world().barrier().result(), errc::cancelled, "gave up");
      check_error(co_await rt.world().split(0, 0).result(), errc::invalid_argument, "root 3");
    }
    const team all = co_await rt.world().split(0, 0);
    BOOST_TEST(all.size() == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_split_that_meets_a_throwing_reduction_spoils_no_later_one) {
  simulate(impatient(4, {}), [](runtime& rt) -> task<> {
    for (const errc thrown : {errc{}, errc::exception, errc::not_found, errc::peer_lost}) {
      const auto refuse = [thrown](int, int) -> int {
        if (thrown == errc{}) throw std::range_error{"unlucky"};
        throw error{thrown, "unlucky"};
      };
      const errc code = thrown == errc{} ? errc::exception : thrown;
      if (rt.rank() < 2) {
        check_error(co_await rt.world().allreduce(1, refuse).result(), code, "unlucky");
      } else {
        check_error(co_await rt.world().split(0, 0).result(), code, "unlucky");
      }
      const team all = co_await rt.world().split(0, 0);
      BOOST_TEST(all.size() == 4);
    }
  });
}

BOOST_AUTO_TEST_CASE(survivors_meet_in_quiesce_whatever_their_collectives_gave) {
  int uneven = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::set<int> successes;
    simulate(seeded(5, 1, 100us, seed), [&](runtime& rt) -> task<> {
      int met = 0;
      for (int round = 0; round < 8; ++round) {
        const result<> outcome = co_await rt.world().barrier().result();
        met += outcome ? 1 : 0;
        co_await rt.quiesce();
      }
      successes.insert(met);
    });
    uneven += successes.size() > 1 ? 1 : 0;
  }
  BOOST_TEST(uneven > 0);
}

BOOST_AUTO_TEST_CASE(quiesce_and_exit_outlast_a_death_at_any_moment) {
  for (std::uint64_t seed = 0; seed < 150; ++seed)
    simulate(seeded(5, 1 + static_cast<int>(seed % 4), 250us, seed), [](runtime& rt) -> task<> {
      dist<ranks> heard{rt.world(), {}};
      for (int other = 0; other < rt.size(); ++other)
        static_cast<void>(
            rt.post(other, [](ranks& all, int from) { all.push_back(from); }, heard, rt.rank()));
      co_await rt.quiesce();
      BOOST_TEST(heard->size() + rt.lost_ranks().size() >= 5U);
      static_cast<void>(rt.post((rt.rank() + 1) % 5, [] {}));
    });
}

BOOST_AUTO_TEST_CASE(a_survivor_that_skips_listen_or_serve_is_reported) {
  for (const std::string skipped : {"listen", "serve"}) {
    const result<int> ended = try_job(impatient(3, {death(0, 1ms)}), [&](runtime& rt) -> task<> {
      co_await rt.sleep(1s);
      if (rt.rank() == 1 && skipped == "listen") co_return;
      co_await rt.listen("host:1");
      if (rt.rank() == 2) co_await rt.serve();
    });
    check_error(ended, errc::deadlock, "rank 2 waits for the other ranks in " + skipped);
  }
}

BOOST_AUTO_TEST_CASE(a_minority_gets_no_team) {
  int refused = 0;
  simulate(impatient(4, {death(0, 1ms), death(2, 1ms)}), [&](runtime& rt) -> task<> {
    co_await rt.sleep(1s);
    check_error(co_await rt.world().shrink().result(), errc::peer_lost, "no more than half");
    ++refused;
  });
  BOOST_TEST(refused == 2);
}

BOOST_AUTO_TEST_CASE(a_rank_that_comes_back_is_shut_out) {
  for (const bool datagrams : {false, true}) {
    auto options = impatient(4, {{mishap::kind::pause, 0, 1ms}, {mishap::kind::resume, 0, 1s}});
    options.datagrams = datagrams;
    ranks finished;
    simulate(options, [&](runtime& rt) -> task<> {
      dist<int> touched{rt.world(), 0};
      co_await rt.sleep(500ms);
      if (rt.rank() == 0) static_cast<void>(rt.post(1, [](int& count) { ++count; }, touched));
      const team alive = co_await rt.world().shrink();
      co_await rt.sleep(2s);
      BOOST_TEST(co_await alive.allreduce(*touched + 1, std::plus<>{}) == 3);
      finished.push_back(rt.rank());
    });
    std::ranges::sort(finished);
    BOOST_TEST(finished == (ranks{1, 2, 3}));
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_falls_silent_may_still_run_and_one_that_ends_cannot) {
  simulate(impatient(6, {death(1, 1ms), {mishap::kind::pause, 4, 1ms}}), [](runtime& rt) -> task<> {
    co_await rt.sleep(1s);
    BOOST_TEST(rt.lost_ranks() == (ranks{1, 4}));
    BOOST_TEST(rt.unreachable_ranks() == ranks{4});
  });
}

BOOST_AUTO_TEST_CASE(a_rank_that_was_stopped_cannot_vouch_for_the_ends_that_it_finds) {
  const std::vector<mishap> mishaps{
      {mishap::kind::pause, 0, 10ms}, death(1, 500ms), {mishap::kind::resume, 0, 600ms}};
  simulate(impatient(2, mishaps), [](runtime& rt) -> task<> {
    co_await rt.sleep(1s);
    BOOST_TEST(rt.unreachable_ranks() == ranks{1});
  });
}

BOOST_AUTO_TEST_CASE(a_death_while_teams_are_being_forgotten_harms_no_survivor) {
  for (std::uint64_t seed = 0; seed < 60; ++seed)
    simulate(seeded(7, 2, 1500us, seed), [](runtime& rt) -> task<> {
      team alive = rt.world();
      for (int round = 0; round < 40; ++round) {
        const result<team> part = co_await alive.split(0, -rt.rank()).result();
        if (part) co_await part->shrink();
        if (!part) alive = co_await alive.shrink();
      }
    });
}

BOOST_AUTO_TEST_CASE(survivors_that_deadlock_are_told) {
  const result<int> ended = try_job(impatient(3, {death(0, 1ms)}), [](runtime& rt) -> task<> {
    co_await rt.sleep(1s);
    if (rt.rank() == 2) co_await rt.world().shrink();
  });
  check_error(ended, errc::deadlock, "rank 2 waits for the other ranks of a team of 3 in shrink");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
