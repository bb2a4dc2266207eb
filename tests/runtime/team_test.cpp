#include <bit>
#include <numeric>
#include <set>

#include "odeon/runtime/detail/rank/io_support.hpp"
#include "support/footprint.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

void on_many_sizes(const rank_body& body) {
  for (int ranks = 1; ranks <= 9; ++ranks)
    for (std::uint64_t seed = 0; seed < 2; ++seed) simulate({.ranks = ranks, .seed = seed}, body);
  simulate({.ranks = 33, .seed = 2}, body);
}

future<> dawdle(runtime& rt) {
  return rt.sleep(1us * static_cast<int>(rt.random() % 20));
}

std::string letter(int rank) {
  return {static_cast<char>('A' + rank)};
}

std::string letters(int ranks) {
  std::string all;
  for (int rank = 0; rank < ranks; ++rank) all += letter(rank);
  return all;
}

std::string joined(const std::vector<std::string>& parts) {
  return std::accumulate(parts.begin(), parts.end(), std::string{});
}

std::vector<int> members_of(const team& ranks) {
  std::vector<int> members(static_cast<std::size_t>(ranks.size()));
  for (int index = 0; int& each : members) each = ranks.world_rank(index++);
  return members;
}

caf::behavior answer_with(int value) {
  return {[value](caf::get_atom) { return value; }};
}

/// Counts how often it is encoded.
struct tallied {
  static inline int encodings = 0;  // NOLINT(*-non-const-global-variables)
  int value = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, tallied& each) {
  if constexpr (Inspector::reads_state) ++tallied::encodings;
  return visit(each.value);
}

/// Calls one of several collectives, no two of which belong together.
constexpr int variants = 11;
task<result<>> call_variant(team ranks, int variant) {
  const std::plus<> add;
  try {
    if (variant == 0) co_await ranks.barrier();
    if (variant == 1) co_await ranks.allreduce(1, add);
    if (variant == 2) co_await ranks.allreduce(1U, add);
    if (variant == 3) co_await ranks.broadcast(1, 0);
    if (variant == 4) co_await ranks.broadcast(1, 1);
    if (variant == 5) co_await ranks.reduce(1, add, 0);
    if (variant == 6) co_await ranks.reduce(1, add, 1);
    if (variant == 7) co_await ranks.gather(1, 0);
    if (variant == 8) co_await ranks.allgather(1);
    if (variant == 9) co_await ranks.alltoallv(members_of(ranks));
    if (variant == 10) co_await ranks.split(0, 0);
  } catch (const error& cause) {
    co_return cause;
  }
  co_return result<>{};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(teams)

BOOST_AUTO_TEST_CASE(routed_parts_reach_their_ranks_and_no_other) {
  on_many_sizes([](runtime& rt) -> task<> {
    for (const int rarity : {1, 3, 1000}) {
      std::map<int, int> sent;
      std::map<int, int> wanted;
      for (int other = 0; other < rt.size(); ++other) {
        if ((1 + rt.rank() + 2 * other) % rarity == 0) sent[other] = 100 * rt.rank() + other;
        if ((1 + other + 2 * rt.rank()) % rarity == 0) wanted[other] = 100 * other + rt.rank();
      }
      const std::map<int, int> arrived = co_await detail::io_support::route(rt.world(), sent);
      BOOST_TEST((arrived == wanted));
    }
  });
}

BOOST_AUTO_TEST_CASE(nobody_leaves_a_barrier_before_all_have_entered) {
  for (int ranks = 1; ranks <= 13; ++ranks) {
    int entered = 0;
    simulate({.ranks = ranks, .seed = 3}, [&](runtime& rt) -> task<> {
      for (int round = 1; round <= 3; ++round) {
        co_await rt.sleep(1us * static_cast<int>(rt.random() % 100));
        ++entered;
        co_await rt.world().barrier();
        BOOST_TEST(entered >= round * ranks);
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(allreduce_combines_in_rank_order_with_many_under_way) {
  for (int ranks = 1; ranks <= 13; ++ranks) {
    simulate({.ranks = ranks, .seed = 4}, [](runtime& rt) -> task<> {
      co_await rt.sleep(1us * static_cast<int>(rt.random() % 20));
      const std::string letter(1, static_cast<char>('a' + rt.rank()));
      const future<std::string> text = rt.world().allreduce(letter, std::plus<>{});
      const future<> barrier = rt.world().barrier();
      const future<int> sum = rt.world().allreduce(rt.rank() + 1, std::plus<>{});
      BOOST_TEST(co_await sum == rt.size() * (rt.size() + 1) / 2);
      BOOST_TEST(co_await text ==
                 std::string("abcdefghijklm", static_cast<std::size_t>(rt.size())));
      co_await barrier;
    });
  }
}

BOOST_AUTO_TEST_CASE(rooted_collectives_work_from_every_root_with_many_under_way) {
  on_many_sizes([](runtime& rt) -> task<> {
    const team& world = rt.world();
    const std::string mine = letter(rt.rank());
    for (int root = 0; root < rt.size(); root += rt.size() > 9 ? 8 : 1) {
      co_await dawdle(rt);
      const future<std::string> told = world.broadcast(mine, root);
      const future<int> flat = world.broadcast(rt.rank(), root);
      const future<std::optional<std::string>> reduced = world.reduce(mine, std::plus<>{}, root);
      const future<std::vector<std::string>> gathered = world.gather(mine, root);
      const std::string expected = rt.rank() == root ? letters(rt.size()) : "";
      const std::vector<std::string> parts = co_await gathered;
      BOOST_TEST(joined(parts) == expected);
      BOOST_TEST(parts.size() == expected.size());
      const std::optional<std::string> sum = co_await reduced;
      BOOST_TEST(sum.has_value() == (rt.rank() == root));
      BOOST_TEST(sum.value_or("") == expected);
      BOOST_TEST(co_await told == letter(root));
      BOOST_TEST(co_await flat == root);
    }
  });
}

BOOST_AUTO_TEST_CASE(allgather_and_alltoallv_deliver_by_rank) {
  on_many_sizes([](runtime& rt) -> task<> {
    const auto part = [](int from, int to) {
      return std::vector<int>(static_cast<std::size_t>((from + 2 * to) % 4), 100 * from + to);
    };
    std::vector<std::vector<int>> sent;
    std::vector<std::vector<int>> expected;
    for (int other = 0; other < rt.size(); ++other) {
      sent.push_back(part(rt.rank(), other));
      expected.push_back(part(other, rt.rank()));
    }
    co_await dawdle(rt);
    const auto there = rt.world().alltoallv(sent);
    const auto back = rt.world().alltoallv(expected);
    const future<std::vector<int>> ranks = rt.world().allgather(rt.rank());
    const std::vector<int> gathered = co_await ranks;
    BOOST_TEST(gathered == members_of(rt.world()));
    const bool arrived = co_await back == sent && co_await there == expected;
    BOOST_TEST(arrived);
  });
}

BOOST_AUTO_TEST_CASE(handles_views_and_bools_travel) {
  simulate(5, [](runtime& rt) -> task<> {
    const caf::actor mine = rt.system().spawn(answer_with, rt.rank());
    const std::vector<caf::actor> all = co_await rt.world().allgather(mine);
    for (int rank = 0; const caf::actor& each : all) {
      const int answer = co_await rt.request<int>(each, caf::get_atom_v);
      BOOST_TEST(answer == rank++);
    }
    const caf::actor third = co_await rt.world().broadcast(mine, 3);
    BOOST_TEST((third == all[3]));
    const std::vector<caf::actor> own = co_await rt.world().alltoallv(all);
    BOOST_TEST(std::ranges::count(own, mine) == 5);

    std::vector<int> numbers(3, rt.rank());
    const future<std::vector<int>> viewed = rt.world().broadcast(std::span{numbers}, 2);
    std::ranges::fill(numbers, -1);
    numbers = co_await viewed;
    BOOST_TEST(numbers == std::vector<int>(3, 2));
    const std::string text = co_await rt.world().broadcast("text", 0);
    BOOST_TEST(text == "text");
    const std::vector<bool> flags = co_await rt.world().allgather(rt.rank() == 1);
    const std::vector<bool> swapped = co_await rt.world().alltoallv(flags);
    BOOST_TEST((swapped == std::vector<bool>(5, rt.rank() == 1)));
  });
}

BOOST_AUTO_TEST_CASE(a_sum_of_doubles_has_the_same_bits_on_every_rank_root_and_run) {
  for (const int ranks : {3, 7, 12}) {
    std::set<std::uint64_t> sums;
    for (std::uint64_t seed = 0; seed < 4; ++seed)
      simulate({.ranks = ranks, .seed = seed}, [&](runtime& rt) -> task<> {
        const double mine = std::pow(-1.7, rt.rank()) / 3;
        co_await dawdle(rt);
        const double all = co_await rt.world().allreduce(mine, std::plus<>{});
        sums.insert(std::bit_cast<std::uint64_t>(all));
        for (int root = 0; root < ranks; ++root)
          if (const auto sum = co_await rt.world().reduce(mine, std::plus<>{}, root))
            sums.insert(std::bit_cast<std::uint64_t>(*sum));
      });
    BOOST_TEST(sums.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_rank_takes_logarithmic_steps_and_links) {
  static constexpr std::uint64_t steps = 5 + 1;
  simulate(33, [](runtime& rt) -> task<> {
    for (int variant = 0; variant < variants; ++variant) {
      if (variant == 9) continue;  // An alltoallv talks to everyone.
      const statistics before = co_await statistics_of(rt);
      (co_await call_variant(rt.world(), variant)).value();
      const statistics after = co_await statistics_of(rt);
      BOOST_TEST(after.frames_sent - before.frames_sent <= steps);
      BOOST_TEST(after.links <= steps);
    }
    // Or the answers to ranks that are leaving would count for the last.
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_rooted_value_crosses_only_the_edges_of_a_tree) {
  tallied::encodings = 0;
  simulate(11, [](runtime& rt) -> task<> {
    const auto add = [](tallied left, tallied right) { return tallied{left.value + right.value}; };
    const tallied told = co_await rt.world().broadcast(tallied{rt.rank()}, 2);
    const std::optional<tallied> sum = co_await rt.world().reduce(told, add, 8);
    if (rt.rank() == 8) BOOST_TEST(sum.value().value == 22);
  });
  BOOST_TEST(tallied::encodings == 2 * 10);
}

BOOST_AUTO_TEST_CASE(different_collectives_types_or_roots_fail_on_every_rank) {
  for (const int ranks : {2, 3, 6}) {
    simulate(ranks, [](runtime& rt) -> task<> {
      for (int usual = 0, odd_one = 0; usual < variants; ++usual) {
        for (int odd = 0; odd < variants; ++odd, odd_one = (odd_one + 1) % rt.size()) {
          const result<> ended =
              co_await call_variant(rt.world(), rt.rank() == odd_one ? odd : usual);
          if (odd == usual) {
            BOOST_TEST(static_cast<bool>(ended));
          } else {
            check_error(ended, errc::misuse, "called different collectives");
          }
        }
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(a_mismatch_says_how_the_ranks_differ) {
  simulate(2, [](runtime& rt) -> task<> {
    check_error(co_await call_variant(rt.world(), rt.rank()), errc::misuse,
                ": ranks 0 and 1 called different collectives: barrier and allreduce");
    check_error(co_await call_variant(rt.world(), 1 + rt.rank()), errc::misuse, "different types");
    check_error(co_await call_variant(rt.world(), 3 + rt.rank()), errc::misuse, "roots 0 and 1");
  });
}

BOOST_AUTO_TEST_CASE(one_bad_argument_fails_on_every_rank) {
  for (const int ranks : {1, 2, 7}) {
    simulate(ranks, [](runtime& rt) -> task<> {
      const team& world = rt.world();
      for (int odd_one = 0; odd_one < rt.size(); ++odd_one) {
        const bool odd = rt.rank() == odd_one;
        const std::string who = "rank " + std::to_string(odd_one) + " gave ";
        check_error(co_await world.broadcast(1, odd ? -1 : 0).result(), errc::invalid_argument,
                    "broadcast: " + who + "root -1 to a team of");
        check_error(co_await world.gather(1, odd ? rt.size() : 0).result(), errc::invalid_argument,
                    "gather: " + who + "root");
        const std::vector<int> parts(static_cast<std::size_t>(odd ? 9 : rt.size()));
        check_error(co_await world.alltoallv(parts).result(), errc::invalid_argument,
                    who + "9 parts");
      }
      check_throws([&] { static_cast<void>(world.world_rank(rt.size())); }, errc::invalid_argument,
                   "there is no rank");
    });
  }
}

BOOST_AUTO_TEST_CASE(a_value_that_fails_hangs_nobody) {
  testing::cluster_options options{.ranks = 5};
  options.settings.max_message = 4096;
  simulate(options, [](runtime& rt) -> task<> {
    const std::string large(5000, 'x');
    check_error(co_await rt.world().broadcast(large, 4).result(), errc::too_large, "on rank 4");

    const auto refuse = [](int, int) -> int { throw std::runtime_error{"no sum"}; };
    check_error(co_await rt.world().allreduce(1, refuse).result(), errc::exception, "no sum");

    std::vector<std::string> parts(5);
    if (rt.rank() == 1) parts[3] = large;
    const auto exchanged = co_await rt.world().alltoallv(parts).result();
    if (rt.rank() == 1 || rt.rank() == 3) {
      check_error(exchanged, errc::too_large, "alltoallv: on rank 1");
    } else {
      BOOST_TEST(static_cast<bool>(exchanged));
    }
  });
}

BOOST_AUTO_TEST_CASE(split_orders_by_key_and_nests) {
  on_many_sizes([](runtime& rt) -> task<> {
    std::vector<int> expected;
    for (int rank = rt.size() - 1; rank >= 0; --rank)
      if (rank % 2 == rt.rank() % 2) expected.push_back(rank);
    co_await dawdle(rt);
    const future<team> reversed = rt.world().split(rt.rank() % 2, -rt.rank());
    const future<team> twin = rt.world().split(rt.rank() % 2, -rt.rank());
    const team half = co_await reversed;
    BOOST_TEST(members_of(half) == expected);
    BOOST_TEST(half.world_rank(half.rank()) == rt.rank());

    // Two teams of the same ranks have sequences of their own, so the order between them is free.
    const team other = co_await twin;
    std::optional<future<>> fence;
    if (half.rank() % 2 == 0) fence = other.barrier();
    const future<std::vector<int>> ranks = half.allgather(rt.rank());
    if (!fence) fence = other.barrier();
    const std::vector<int> gathered = co_await ranks;
    BOOST_TEST(gathered == expected);
    co_await *fence;

    const team rest = co_await half.split(half.rank() == 0 ? -1 : 7, 0);
    if (half.rank() == 0) co_return;
    expected.erase(expected.begin());
    const std::vector<int> returned = co_await rest.alltoallv(members_of(rest));
    BOOST_TEST(members_of(rest) == expected);
    BOOST_TEST(returned == std::vector<int>(expected.size(), rt.rank()));
  });
}

BOOST_AUTO_TEST_CASE(a_negative_colour_joins_no_team) {
  simulate(2, [](runtime& rt) -> task<> {
    const team none = co_await rt.world().split(-1, 0);
    BOOST_TEST((!none && none.size() == 0 && none.rank() == -1));
    for (int variant = 0; variant < variants; ++variant)
      check_error(co_await call_variant(none, variant), errc::misuse, "joined no team");
    check_throws([&] { const dist<int> part{none}; }, errc::misuse, "joined none");
  });
}

BOOST_AUTO_TEST_CASE(a_collective_outlives_the_last_handle_of_its_team) {
  simulate(3, [](runtime& rt) -> task<> {
    for (int round = 0; round < 20; ++round) {
      std::optional<team> all = co_await rt.world().split(0, 0);
      co_await dawdle(rt);
      const future<int> sum = all->allreduce(round, std::plus<>{});
      all.reset();
      BOOST_TEST(co_await sum == 3 * round);
    }
  });
}

BOOST_AUTO_TEST_CASE(each_team_counts_its_own_dists) {
  simulate(5, [](runtime& rt) -> task<> {
    const team half = co_await rt.world().split(rt.rank() % 2, 0);
    const int next = half.world_rank((half.rank() + 1) % half.size());
    const auto read = [](int& part) { return part; };
    std::optional<dist<int>> extra;
    if (rt.rank() % 2 == 1) extra.emplace(half, -1);
    co_await dawdle(rt);
    const dist<int> everywhere{rt.world(), 100 + rt.rank()};
    std::optional<dist<int>> here{std::in_place, half, rt.rank()};
    BOOST_TEST(everywhere.id() == 0U);
    const int in_team = co_await rt.rpc(next, read, *here);
    const int in_world = co_await rt.rpc((rt.rank() + 1) % 5, read, everywhere);
    BOOST_TEST(in_team == next);
    BOOST_TEST(in_world == 100 + (rt.rank() + 1) % 5);

    co_await rt.world().barrier();
    if (half.rank() == 1) here.reset();
    co_await rt.world().barrier();
    if (half.rank() == 0)
      check_error(co_await rt.rpc(next, read, *here).result(), errc::misuse, "already destroyed");
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_collective_from_another_persona_keeps_its_place) {
  simulate(3, [](runtime& rt) -> task<> {
    promise<int> first;
    const auto pass_on = [&](result<int> sum) { first.set_value(*sum); };
    {
      // Rank 1's call is still on its way to the master when the master makes the next.
      const detail::callback_scope elsewhere{detail::this_context(),
                                             rt.rank() == 1 ? nullptr : detail::find_executor()};
      rt.world().allreduce(1, std::plus<>{}, on(rt.master(), pass_on));
    }
    const int second = co_await rt.world().allreduce(10, std::plus<>{});
    BOOST_TEST(second == 30);
    BOOST_TEST(co_await first.get_future() == 3);
  });
}

BOOST_AUTO_TEST_CASE(the_local_team_holds_the_ranks_of_one_host) {
  simulate({.ranks = 8, .ranks_per_host = 3}, [](runtime& rt) -> task<> {
    std::vector<int> expected;
    for (int rank = 0; rank < rt.size(); ++rank)
      if (rank / 3 == rt.rank() / 3) expected.push_back(rank);
    co_await dawdle(rt);
    const team& host = rt.local_team();
    BOOST_TEST(host.rank() == rt.rank() % 3);
    BOOST_TEST(members_of(host) == expected);
    const std::vector<int> gathered = co_await host.allgather(rt.rank());
    BOOST_TEST(gathered == expected);
  });
}

BOOST_AUTO_TEST_CASE(a_promise_counts_collectives) {
  simulate(3, [](runtime& rt) -> task<> {
    promise<> all;
    rt.world().barrier(all);
    rt.world().gather(1, 0, all);
    rt.world().split(0, 0, all);
    rt.world().broadcast(1, 3, all);
    check_error(co_await all.finalize().result(), errc::invalid_argument, "root 3");
  });
}

BOOST_AUTO_TEST_CASE(a_collective_that_ends_early_keeps_its_place_in_the_sequence) {
  simulate(3, [](runtime& rt) -> task<> {
    const team& world = rt.world();
    const std::plus<> add;
    if (rt.rank() == 0) {
      const options soon{.deadline = 1ms};
      check_error(co_await world.allreduce(1, add, soon).result(), errc::timed_out, "allreduce");
    } else {
      co_await rt.sleep(2ms);
      BOOST_TEST(co_await world.allreduce(1, add) == 3);
    }

    std::stop_source stop;
    if (rt.rank() == 1) stop.request_stop();
    const options stoppable{.stop = stop};
    check_error(co_await world.allreduce(2, add, stoppable).result(), errc::cancelled,
                rt.rank() == 1 ? "allreduce" : "rank 1 gave up before it started");
    BOOST_TEST(co_await world.allreduce(3, add) == 9);
  });
}

BOOST_AUTO_TEST_CASE(a_deadlock_names_the_collective_of_a_smaller_team) {
  const result<int> ended = try_job({.ranks = 4}, [](runtime& rt) -> task<> {
    const team half = co_await rt.world().split(rt.rank() % 2, 0);
    if (rt.rank() != 3) co_await half.barrier();
  });
  check_error(ended, errc::deadlock,
              "rank 1 waits for rank 3 in barrier (collective number 0 in a team of 2)");
}

BOOST_AUTO_TEST_CASE(teams_that_are_split_and_shrunk_leave_nothing_behind) {
  if (heap_bytes() == 0) BOOST_TEST_MESSAGE("growth is not measured: a sanitizer has the heap");
  for (const auto& options : {testing::cluster_options{.ranks = 2}, surviving(1), surviving(5)})
    simulate(options, [](runtime& rt) -> task<> {
      std::size_t early = 0;
      for (int round = 0; round < 1000; ++round) {
        if (round == 100) early = heap_bytes();
        const team part = co_await rt.world().split(0, (rt.rank() + round) % rt.size());
        co_await part.shrink();
        co_await part.split(rt.rank() % 2, 0);
      }
      // One record of a team's agreements takes more than 1 KB.
      BOOST_TEST(heap_bytes() < early + 250'000);
    });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
