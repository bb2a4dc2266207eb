#include "collective_model.hpp"

#include <bit>
#include <cmath>
#include <deque>
#include <set>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using model::trial;

/// Runs every kind of collective, with all of them under way at once if asked to.
task<> check_every_kind(runtime& rt, team ranks, std::uint64_t seed, std::size_t most,
                        bool overlaps) {
  std::deque<trial> trials;
  std::vector<future<bool>> outcomes;
  for (int kind = 0; kind < trial::kinds; ++kind) {
    trial& next = trials.emplace_back(ranks, seed * 100 + static_cast<unsigned>(kind), most);
    if (rt.random() % 4 == 0) co_await rt.sleep(1us * static_cast<int>(rt.random() % 50));
    outcomes.push_back(start(next.run(kind)));
    // Lets it start before the next one does.
    co_await rt.sleep(1ns);
    if (!overlaps) co_await outcomes.back();
  }
  for (int kind = 0; const future<bool>& each : outcomes) {
    const bool is_right = co_await each;
    BOOST_TEST(is_right, "kind " << kind << " on rank " << ranks.rank());
    ++kind;
  }
}

std::vector<double> awkward_doubles(int rank, std::size_t count) {
  std::vector<double> values(count, std::pow(-1.7, rank) / 3);
  for (double step = 1; double& each : values) each /= step++;
  return values;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(collective_model)

BOOST_AUTO_TEST_CASE(each_collective_agrees_with_a_serial_model) {
  std::uint64_t seed = 0;
  for (int ranks = 1; ranks <= 17; ++ranks) {
    for (const int ranks_per_host : {0, 2, 3 + ranks % 4}) {
      ++seed;
      simulate({.ranks = ranks, .seed = seed, .ranks_per_host = ranks_per_host},
               [&](runtime& rt) -> task<> {
                 co_await check_every_kind(rt, rt.world(), seed, 6000, seed % 3 == 0);
               });
    }
  }
}

BOOST_AUTO_TEST_CASE(so_it_does_on_arrays_longer_than_a_window) {
  for (const int ranks : {2, 3, 5})
    simulate({.ranks = ranks, .seed = 7, .ranks_per_host = 2}, [&](runtime& rt) -> task<> {
      co_await check_every_kind(rt, rt.world(), static_cast<unsigned>(40 + ranks), 250'000, false);
    });
}

BOOST_AUTO_TEST_CASE(so_it_does_in_a_team_whose_members_are_scattered_over_the_hosts) {
  for (std::uint64_t seed = 50; seed < 54; ++seed)
    simulate({.ranks = 13, .seed = seed, .ranks_per_host = 5}, [&](runtime& rt) -> task<> {
      const team mixed = co_await rt.world().split(0, static_cast<int>(rt.random() % 3));
      co_await check_every_kind(rt, mixed, seed, 4000, seed % 2 == 0);
    });
}

BOOST_AUTO_TEST_CASE(so_it_does_on_datagrams_and_with_several_workers) {
  testing::cluster_options options{.ranks = 4, .seed = 60, .datagrams = true};
  options.settings.workers = 3;
  simulate(options, [](runtime& rt) -> task<> {
    co_await check_every_kind(rt, rt.world(), 60, 9000, true);
  });
}

BOOST_AUTO_TEST_CASE(a_rank_that_is_killed_at_any_step_leaves_the_right_result_or_an_error) {
  int cut_short = 0;
  for (int kind = 0; kind < trial::kinds; ++kind) {
    // Each run kills a rank some steps of the simulation later, until the collective is over first.
    bool was_over = false;
    for (std::uint64_t steps = 1; !was_over; steps += 1 + steps / 8) {
      const std::uint64_t seed = steps * 100 + static_cast<unsigned>(kind);
      testing::cluster_options options = surviving(3 + static_cast<int>(seed % 5), {}, seed);
      options.ranks_per_host = static_cast<int>(seed % 3);
      const auto victim = static_cast<int>(seed / 7 % static_cast<unsigned>(options.ranks));
      int started = 0;
      int ended = 0;
      testing::cluster job{options};
      job.start([&](runtime& rt) -> task<int> {
        trial call{rt.world(), seed, 5000};
        ++started;
        const future<bool> running = start(call.run(kind));
        const result<bool> outcome = co_await running.result();
        ++ended;
        if (rt.rank() == victim && !outcome) co_return 0;
        BOOST_TEST((outcome ? *outcome : outcome.error().code() == errc::peer_lost),
                   "kind " << kind << ", seed " << seed);
        cut_short += outcome ? 0 : 1;
        co_return 0;
      });
      std::uint64_t taken = 0;
      job.run_until([&] { return (started != 0 && ++taken >= steps) || ended == options.ranks; });
      was_over = ended == options.ranks;
      job.kill(victim);
      const result<int> status = job.wait();
      BOOST_TEST(static_cast<bool>(status), (status ? "" : status.error().what()));
      BOOST_TEST(ended >= options.ranks - 1);
    }
  }
  BOOST_TEST(cut_short > 10 * trial::kinds);
}

BOOST_AUTO_TEST_CASE(after_a_kill_no_put_touches_the_arrays_of_a_collective_that_has_failed) {
  int cut_short = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const int victim = static_cast<int>(seed % 3);
    simulate(surviving(3, {death(victim, 1ms + seed * 2us)}, seed), [&](runtime& rt) -> task<> {
      constexpr std::size_t block = 3 << 20;
      std::vector<char> input(3 * block, static_cast<char>('a' + rt.rank()));
      std::vector<char> output(input.size());
      co_await rt.sleep(1ms);
      const result<> ended = co_await rt.world().alltoall_into(input, output).result();
      if (rt.rank() == victim) co_return;
      BOOST_TEST((ended ? output[block - 1] == 'a' && output.back() == 'c'
                        : ended.error().code() == errc::peer_lost));
      cut_short += ended ? 0 : 1;
      std::ranges::fill(input, '!');
      std::ranges::fill(output, '?');
      co_await rt.sleep(1ms);
      BOOST_TEST(std::string_view(output.data(), output.size()).find_first_not_of('?') ==
                 std::string_view::npos);
    });
  }
  BOOST_TEST(cut_short > 10);
}

BOOST_AUTO_TEST_CASE(a_reduction_on_spans_has_the_same_bits_on_every_rank_root_and_run) {
  for (const std::size_t count : {3U, 3000U}) {
    std::set<std::vector<double>> sums;
    for (std::uint64_t seed = 0; seed < 3; ++seed)
      simulate({.ranks = 11, .seed = seed, .ranks_per_host = 3}, [&](runtime& rt) -> task<> {
        const std::vector<double> mine = awkward_doubles(rt.rank(), count);
        std::vector<double> sum(count);
        co_await rt.world().allreduce_into(mine, sum, ops::sum);
        sums.insert(sum);
        for (int root = 0; root < rt.size(); root += 2) {
          std::ranges::fill(sum, 0);
          co_await rt.world().reduce_into(mine, sum, ops::sum, root);
          if (rt.rank() == root) sums.insert(sum);
        }
      });
    BOOST_TEST(sums.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(the_grouping_of_a_reduction_by_value_depends_only_on_the_size_of_the_team) {
  const auto bracket = [](const std::string& left, const std::string& right) {
    return "(" + left + right + ")";
  };
  for (int ranks = 5; ranks <= 17; ++ranks) {
    std::set<std::string> groupings;
    for (const int ranks_per_host : {0, 2, 3, 5, 7})
      simulate({.ranks = ranks, .ranks_per_host = ranks_per_host}, [&](runtime& rt) -> task<> {
        const std::string mine(1, static_cast<char>('a' + rt.rank()));
        groupings.insert(co_await rt.world().allreduce(mine, bracket));
        if (const auto sum = co_await rt.world().reduce(mine, bracket, ranks - 2))
          groupings.insert(*sum);
      });
    BOOST_TEST(groupings.size() == 1U);
    if (ranks == 6) BOOST_TEST(*groupings.begin() == "(((ab)(cd))(ef))");
  }
}

BOOST_AUTO_TEST_CASE(the_built_in_operations_do_what_their_names_say) {
  simulate(4, [](runtime& rt) -> task<> {
    const team& world = rt.world();
    // Long enough for the vectorised loop and for its remainder.
    const std::vector<std::int16_t> mine(150, static_cast<std::int16_t>(3 + 2 * rt.rank()));
    std::vector<std::int16_t> all(mine.size());
    const auto is = [&](int wanted) { return std::ranges::count(all, wanted) == std::ssize(all); };
    co_await world.allreduce_into(mine, all, ops::sum);
    BOOST_TEST(is(3 + 5 + 7 + 9));
    co_await world.allreduce_into(mine, all, ops::product);
    BOOST_TEST(is(3 * 5 * 7 * 9));
    co_await world.allreduce_into(mine, all, ops::min);
    BOOST_TEST(is(3));
    co_await world.allreduce_into(mine, all, ops::max);
    BOOST_TEST(is(9));
    co_await world.allreduce_into(mine, all, ops::bit_and);
    BOOST_TEST(is(1));
    co_await world.allreduce_into(mine, all, ops::bit_or);
    BOOST_TEST(is(15));
    co_await world.allreduce_into(mine, all, ops::bit_xor);
    BOOST_TEST(is(8));
    const auto add_and_more = [more = rt.size()](int left, int right) {
      return left + right + more;
    };
    co_await world.allreduce_into(mine, all, add_and_more);
    BOOST_TEST(is(24 + 3 * 4));
    BOOST_TEST(!co_await world.allreduce(rt.rank() != 2, ops::logical_and));
    BOOST_TEST(co_await world.inclusive_scan(rt.rank() == 2, ops::logical_or) == (rt.rank() >= 2));
    BOOST_TEST(co_await world.exclusive_scan(10, ops::sum) == 10 * rt.rank());

    const located<double> here{rt.rank() % 2 == 0 ? 1.5 : -2.0, 10 - rt.rank()};
    std::array<located<double>, 1> least{here};
    co_await world.allreduce_into(least, least, ops::min_loc);
    BOOST_TEST((least[0] == located<double>{-2.0, 7}));
    const located<double> most = co_await world.allreduce(here, ops::max_loc);
    BOOST_TEST((most == located<double>{1.5, 8}));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
