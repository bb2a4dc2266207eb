#include <bit>
#include <set>

#include "support/simulated.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(teams)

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

BOOST_AUTO_TEST_CASE(a_sum_of_doubles_has_the_same_bits_on_every_rank_and_run) {
  std::set<std::uint64_t> sums;
  for (std::uint64_t seed = 0; seed < 5; ++seed)
    simulate({.ranks = 7, .seed = seed}, [&](runtime& rt) -> task<> {
      const double mine = std::pow(-31.7, rt.rank()) / 3;
      sums.insert(std::bit_cast<std::uint64_t>(co_await rt.world().allreduce(mine, std::plus<>{})));
    });
  BOOST_TEST(sums.size() == 1U);
}

BOOST_AUTO_TEST_CASE(different_collectives_fail_on_every_rank) {
  for (int odd_one = 0; odd_one < 5; ++odd_one) {
    simulate(5, [odd_one](runtime& rt) -> task<> {
      if (rt.rank() == odd_one) {
        check_error(co_await rt.world().barrier().result(), errc::misuse, "different collectives");
      } else {
        check_error(co_await rt.world().allreduce(1, std::plus<>{}).result(), errc::misuse,
                    "allreduce: ranks");
      }
      BOOST_TEST(co_await rt.world().allreduce(1, std::plus<>{}) == 5);
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
