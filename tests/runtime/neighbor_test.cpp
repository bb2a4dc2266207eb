#include <numeric>
#include <random>
#include <ranges>
#include <stop_token>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using blocks = std::vector<neighbor_block>;

struct edge {
  int from;
  int to;
  std::size_t count;
};

/// Some pairs have several, some go one way only, and some join a rank to itself.
std::vector<edge> draw_edges(int ranks, std::uint64_t seed) {
  std::mt19937_64 dice{seed};
  const auto draw_rank = [&] { return static_cast<int>(dice() % static_cast<unsigned>(ranks)); };
  std::vector<edge> edges(dice() % (3 * static_cast<unsigned>(ranks) + 1));
  for (edge& each : edges) {
    const std::array<std::size_t, 4> limits{1, 10, 10, 30'000};
    each = {draw_rank(), draw_rank(), dice() % limits[dice() % limits.size()]};
  }
  return edges;
}

/// Each block holds the number of its edge and of the step. Gives whether all arrived.
task<bool> exchange_along(team ranks, const std::vector<edge>& edges, int steps) {
  blocks sent;
  blocks received;
  std::vector<int> input;
  std::vector<int> expected;
  for (int number = 0; const auto& [from, to, count] : edges) {
    if (from == ranks.rank()) sent.push_back({to, input.size(), count});
    if (from == ranks.rank()) input.insert(input.end(), count, number);
    if (to == ranks.rank()) received.push_back({from, expected.size(), count});
    if (to == ranks.rank()) expected.insert(expected.end(), count, number);
    number += 1000;
  }
  const neighbor_exchange<int> halo = co_await ranks.neighbors<int>(sent, received);
  std::vector<int> output(expected.size());
  for (int step = 0; step < steps; ++step) {
    co_await halo.exchange(input, output);
    if (output != expected) co_return false;
    for (int& each : input) ++each;
    for (int& each : expected) ++each;
  }
  co_return true;
}

/// Each rank sends its element 0 to element 1 of the next, if there is one.
future<neighbor_exchange<int>> make_chain(runtime& rt) {
  blocks sent;
  blocks received;
  if (rt.rank() + 1 < rt.size()) sent.push_back({rt.rank() + 1, 0, 1});
  if (rt.rank() > 0) received.push_back({rt.rank() - 1, 1, 1});
  return rt.world().neighbors<int>(sent, received);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(neighbors)

BOOST_AUTO_TEST_CASE(any_pattern_delivers_its_blocks_at_every_step) {
  for (int ranks = 1; ranks <= 17; ++ranks) {
    const auto seed = static_cast<std::uint64_t>(ranks);
    const std::vector<edge> edges = draw_edges(ranks, seed);
    simulate(
        {.ranks = ranks, .seed = seed, .ranks_per_host = ranks % 4},
        [&](runtime& rt) -> task<> { BOOST_TEST(co_await exchange_along(rt.world(), edges, 3)); });
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_is_killed_leaves_the_right_blocks_or_an_error) {
  int cut_short = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const std::vector<edge> edges = draw_edges(5, seed);
    const int victim = static_cast<int>(seed % 5);
    simulate(surviving(5, {death(victim, 1ms + seed * 500ns)}, seed), [&](runtime& rt) -> task<> {
      co_await rt.sleep(1ms);
      const future<bool> running = start(exchange_along(rt.world(), edges, 10));
      const result<bool> outcome = co_await running.result();
      if (rt.rank() == victim) co_return;
      BOOST_TEST((outcome ? *outcome : outcome.error().code() == errc::peer_lost));
      cut_short += outcome ? 0 : 1;
    });
  }
  BOOST_TEST(cut_short > 30);
}

BOOST_AUTO_TEST_CASE(an_exchange_waits_only_for_neighbours_and_has_no_place_among_collectives) {
  simulate(4, [](runtime& rt) -> task<> {
    const neighbor_exchange<int> chain = co_await make_chain(rt);
    std::array<int, 2> cells{rt.rank(), -1};
    if (rt.rank() == 3) co_await rt.sleep(1s);
    const time_point before = rt.now();
    std::optional<future<>> fence;
    if (rt.rank() % 2 == 0) fence = rt.world().barrier();
    co_await chain.exchange(cells, cells);
    BOOST_TEST(cells[1] == rt.rank() - 1);
    // Rank 2 only sends to rank 3, and yet does not run ahead of it.
    BOOST_TEST((rt.now() - before > 500ms) == (rt.rank() == 2));
    if (!fence) fence = rt.world().barrier();
    co_await *fence;
  });
}

BOOST_AUTO_TEST_CASE(a_block_that_is_sent_may_overlap_one_that_is_filled) {
  for (const int ranks : {1, 3})
    simulate(ranks, [](runtime& rt) -> task<> {
      // More than a sender's window.
      constexpr std::size_t count = 2'000'000;
      const int left = (rt.rank() + rt.size() - 1) % rt.size();
      for (const std::size_t offset : {count / 2, std::size_t{0}}) {
        const blocks sent{{(rt.rank() + 1) % rt.size(), 0, count}};
        const blocks received{{left, offset, count}};
        const neighbor_exchange<int> halo = co_await rt.world().neighbors<int>(sent, received);
        std::vector<int> cells(2 * count);
        std::iota(cells.begin(), cells.end(), rt.rank());
        co_await halo.exchange(cells, std::span{cells}.subspan(count / 2 - offset));
        BOOST_TEST(std::ranges::equal(std::span{cells}.subspan(count / 2, count),
                                      std::views::iota(left, left + int{count})));
      }
    });
}

BOOST_AUTO_TEST_CASE(a_pattern_that_makes_no_sense_fails_on_every_rank) {
  for (const int ranks : {1, 2, 5}) {
    simulate({.ranks = ranks, .ranks_per_host = 2}, [](runtime& rt) -> task<> {
      const auto set_up = [&](const blocks& sent, const blocks& received) {
        return rt.world().neighbors<int>(rt.rank() == 0 ? sent : blocks{},
                                         rt.rank() == rt.size() - 1 ? received : blocks{});
      };
      const int last = rt.size() - 1;
      const blocks three{{last, 0, 3}};
      const blocks four{{0, 0, 4}};
      const blocks none;
      const blocks stranger{{9, 0, 1}};
      const blocks overlapping{{0, 0, 4}, {0, 3, 1}};
      const std::string differs = "neighbors: rank 0 sends another count of elements than rank " +
                                  std::to_string(last) + " expects";
      check_error(co_await set_up(three, four).result(), errc::misuse, differs);
      check_error(co_await set_up(three, none).result(), errc::misuse, differs);
      check_error(co_await set_up(stranger, none).result(), errc::invalid_argument,
                  "rank 0 gave the neighbour 9");
      check_error(co_await set_up(none, overlapping).result(), errc::invalid_argument,
                  "two blocks that both fill element 3");
    });
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_cannot_take_part_fails_its_neighbours_and_stays_in_step) {
  simulate(4, [](runtime& rt) -> task<> {
    const neighbor_exchange<int> chain = co_await make_chain(rt);
    std::array<int, 2> cells{rt.rank(), -1};
    const std::span<int> output{cells.data(), rt.rank() == 1 ? 1U : 2U};
    const result<> too_short = co_await chain.exchange(cells, output).result();
    if (rt.rank() < 3)
      check_error(too_short, errc::invalid_argument,
                  "exchange: rank 1 gave an output of 1 elements, with a block that ends at 2");

    std::stop_source stop;
    if (rt.rank() == 0) stop.request_stop();
    const options stoppable{.stop = stop};
    cells = {10 + rt.rank(), -1};
    const result<> stopped = co_await chain.exchange(cells, cells, stoppable).result();
    if (rt.rank() < 2) check_error(stopped, errc::cancelled, "exchange");
    if (rt.rank() >= 2) BOOST_TEST(cells[1] == 9 + rt.rank());

    cells = {20 + rt.rank(), 19};
    co_await chain.exchange(cells, cells);
    BOOST_TEST(cells[1] == 19 + rt.rank());
  });
}

BOOST_AUTO_TEST_CASE(a_failure_goes_no_further_than_the_neighbours_even_with_long_blocks) {
  simulate(5, [](runtime& rt) -> task<> {
    constexpr std::size_t count = 600'000;
    blocks sent;
    blocks received;
    for (const int other : {rt.rank() - 1, rt.rank() + 1}) {
      if (other < 0 || other == rt.size()) continue;
      sent.push_back({other, 0, count});
      received.push_back({other, count * received.size(), count});
    }
    const std::vector<int> input(count, rt.rank());
    std::vector<int> output(rt.rank() == 0 ? 0 : 2 * count);
    std::optional<neighbor_exchange<int>> line = co_await rt.world().neighbors<int>(sent, received);
    const future<> exchanged = line->exchange(input, output);
    line.reset();
    const result<> ended = co_await exchanged.result();
    if (rt.rank() < 2) check_error(ended, errc::invalid_argument, "rank 0 gave an output");
    if (rt.rank() >= 2) BOOST_TEST((ended && output[count - 1] == rt.rank() - 1));
  });
}

BOOST_AUTO_TEST_CASE(a_neighbour_that_never_calls_is_named) {
  const result<int> ended = try_job({.ranks = 2}, [](runtime& rt) -> task<> {
    const neighbor_exchange<int> chain = co_await make_chain(rt);
    std::array<int, 2> cells{};
    if (rt.rank() == 1) co_await chain.exchange(cells, cells);
  });
  check_error(ended, errc::deadlock, "rank 1 waits for rank 0 in exchange");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
