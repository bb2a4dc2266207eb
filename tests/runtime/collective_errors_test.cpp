#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using numbers = std::vector<int>;
using sizes = std::vector<std::size_t>;

struct labelled {
  const int label = 0;
};
ODEON_MESSAGE(labelled, "test.labelled")

/// One that travels in the steps, and one that takes several windows of chunks.
constexpr std::array<std::size_t, 2> short_and_long{4, 400'000};

/// Calls one of several collectives, no two of which belong together.
constexpr int span_variants = 14;
future<> call_span_variant(const team& ranks, int variant, numbers& input, numbers& output) {
  const std::span<int> block{input.data(), input.size() / static_cast<std::size_t>(ranks.size())};
  const std::span<unsigned> other_type{reinterpret_cast<unsigned*>(input.data()), input.size()};
  switch (variant) {
    case 0:
      return ranks.barrier();
    case 1:
      return ranks.allreduce_into(input, output, ops::sum);
    case 2:
      return ranks.allreduce_into(input, output, ops::max);
    case 3:
      return ranks.allreduce_into(block, block, ops::sum);
    case 4:
      return ranks.allreduce_into(other_type, other_type, ops::sum);
    case 5:
      return ranks.reduce_into(input, output, ops::sum, 0);
    case 6:
      return ranks.reduce_into(input, output, ops::sum, 1);
    case 7:
      return ranks.reduce_scatter_into(input, block, ops::sum);
    case 8:
      return ranks.inclusive_scan_into(input, output, ops::sum);
    case 9:
      return ranks.broadcast_into(input, 0);
    case 10:
      return ranks.allgather_into(block, output);
    case 11:
      return ranks.gather_into(block, output, 1);
    case 12:
      return ranks.scatter_into(input, block, 0);
    default:
      return ranks.alltoall_into(input, output);
  }
}

task<> check_still_in_step(runtime& rt) {
  numbers ones(5000, 1);
  co_await rt.world().allreduce_into(ones, ones, ops::sum);
  BOOST_TEST(ones.back() == rt.size());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(collective_errors)

BOOST_AUTO_TEST_CASE(ranks_that_differ_in_any_way_all_fail) {
  for (const auto& [ranks, count] : {std::pair{2, 4U}, {2, 20'000U}, {6, 12U}, {6, 18'000U}}) {
    simulate({.ranks = ranks, .ranks_per_host = 4}, [count = count](runtime& rt) -> task<> {
      numbers input(count);
      numbers output(count);
      for (int usual = 0, odd_one = 0; usual < span_variants; ++usual) {
        for (int odd = 0; odd < span_variants; ++odd, odd_one = (odd_one + 1) % rt.size()) {
          const future<> called =
              call_span_variant(rt.world(), rt.rank() == odd_one ? odd : usual, input, output);
          const result<> ended = co_await called.result();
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

BOOST_AUTO_TEST_CASE(a_mismatch_says_how_and_leaves_the_input_of_two_ranks_as_it_was) {
  simulate(2, [](runtime& rt) -> task<> {
    const team& world = rt.world();
    for (const std::size_t count : short_and_long) {
      numbers data(count + static_cast<std::size_t>(rt.rank()), 7);
      check_error(co_await world.allreduce_into(data, data, ops::sum).result(), errc::misuse,
                  "allreduce_into: ranks 0 and 1 called different collectives: with counts of " +
                      std::to_string(count) + " and " + std::to_string(count + 1));
      BOOST_TEST(std::ranges::count(data, 7) == std::ssize(data));
      const std::vector<int> long_value(count);
      check_error(co_await world.broadcast(long_value, rt.rank()).result(), errc::misuse,
                  "roots 0 and 1");
    }
    const future<int> least_or_most =
        rt.rank() == 0 ? world.allreduce(1, ops::min) : world.allreduce(1, ops::max);
    check_error(co_await least_or_most.result(), errc::misuse, "different operations");
    co_await check_still_in_step(rt);
  });
}

BOOST_AUTO_TEST_CASE(counts_that_do_not_pair_up_fail_on_every_rank) {
  for (const int ranks : {1, 2, 7}) {
    simulate({.ranks = ranks, .ranks_per_host = 3}, [](runtime& rt) -> task<> {
      const team& world = rt.world();
      const auto size = static_cast<std::size_t>(rt.size());
      for (const std::size_t count : {4U, 30'000U}) {
        const bool is_odd = rt.rank() == rt.size() - 1;
        const sizes even(size, count);
        sizes more = even;
        more.front() += is_odd ? 1 : 0;
        numbers whole(size * count);
        numbers longer(whole.size() + (is_odd ? 1 : 0));
        numbers block(more.front());
        const std::string odd = "rank " + std::to_string(rt.size() - 1);
        const std::string from_odd = odd + " sends another count of elements than rank 0 expects";
        const std::string to_odd =
            "rank 0 sends another count of elements than " + odd + " expects";
        check_error(co_await world.alltoallv_into(longer, more, whole, even).result(), errc::misuse,
                    from_odd);
        check_error(co_await world.alltoallv_into(whole, even, longer, more).result(), errc::misuse,
                    to_odd);
        check_error(co_await world.gatherv_into(block, whole, even, 0).result(), errc::misuse,
                    from_odd);
        check_error(co_await world.scatterv_into(whole, block, even, 0).result(), errc::misuse,
                    to_odd);
        block.resize(count);
        if (rt.size() > 1)
          check_error(co_await world.allgatherv_into(block, longer, more).result(), errc::misuse,
                      "with different counts");
      }
      co_await check_still_in_step(rt);
    });
  }
}

BOOST_AUTO_TEST_CASE(an_array_of_the_wrong_size_fails_on_every_rank) {
  simulate(3, [](runtime& rt) -> task<> {
    const team& world = rt.world();
    const bool is_odd = rt.rank() == 1;
    numbers six(6);
    numbers two(2);
    numbers wrong(is_odd ? 5 : 6);
    const auto refuses = [](const result<>& ended, const std::string& text) {
      check_error(ended, errc::invalid_argument, "rank 1 gave " + text);
    };
    const std::string output = "an output of 5 elements, instead of 6, to a team of 3";
    const std::string input = "an input of 5 elements, instead of 6";
    refuses(co_await world.allreduce_into(six, wrong, ops::sum).result(), output);
    refuses(co_await world.exclusive_scan_into(six, wrong, ops::sum).result(), output);
    refuses(co_await world.allgather_into(two, wrong).result(), output);
    refuses(co_await world.gather_into(two, wrong, 1).result(), output);
    refuses(co_await world.alltoall_into(six, wrong).result(), output);
    refuses(co_await world.scatter_into(wrong, two, 1).result(), input);
    refuses(co_await world.reduce_scatter_into(wrong, two, ops::sum).result(),
            "an input of 5 elements, which is not 3 times its output of 2");
    refuses(co_await world.alltoall_into(wrong, six).result(),
            "an input of 5 elements, which is no multiple of 3");
    refuses(co_await world.broadcast_into(six, is_odd ? 3 : 0).result(), "root 3");

    const sizes few(is_odd ? 2 : 3, 2);
    refuses(co_await world.allgatherv_into(two, six, few).result(), "2 counts");
    const sizes huge(3, is_odd ? ~std::size_t{0} : 2);
    refuses(co_await world.allgatherv_into(two, six, huge).result(), "counts beyond its output");
    check_error(co_await world.scatter(wrong, 1).result(), errc::invalid_argument, "gave 5 parts");
    co_await check_still_in_step(rt);

    const team none = co_await world.split(-1, 0);
    check_error(co_await none.alltoall_into(six, six).result(), errc::misuse, "joined no team");
    check_error(co_await none.inclusive_scan(1, ops::sum).result(), errc::misuse, "joined no team");
  });
}

BOOST_AUTO_TEST_CASE(an_operation_that_throws_halfway_hangs_nobody) {
  for (const int ranks : {2, 5}) {
    simulate({.ranks = ranks, .ranks_per_host = 2}, [](runtime& rt) -> task<> {
      const auto picky = [](int left, int right) {
        if (left < 0 || right < 0) throw std::runtime_error{"no sum"};
        return left + right;
      };
      for (const std::size_t count : short_and_long) {
        numbers input(count);
        numbers output(count);
        input[count / 3] = rt.rank() == 0 ? -1 : 0;
        check_error(co_await rt.world().allreduce_into(input, output, picky).result(),
                    errc::exception, "no sum");
        const result<> reduced = co_await rt.world().reduce_into(input, output, picky, 1).result();
        if (rt.rank() == 1) check_error(reduced, errc::exception, "no sum");
        const result<> scanned =
            co_await rt.world().inclusive_scan_into(input, output, picky).result();
        if (rt.rank() != 0) check_error(scanned, errc::exception, "no sum");
      }
      co_await check_still_in_step(rt);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_fails_and_then_frees_its_team_hangs_nobody) {
  simulate(2, [](runtime& rt) -> task<> {
    const auto refuse = [](int, int) -> int { throw std::runtime_error{"no sum"}; };
    numbers data(4'000'000);
    std::optional<team> all = co_await rt.world().split(0, 0);
    const future<> reduced = all->reduce_into(data, data, refuse, 0);
    all.reset();
    const result<> ended = co_await reduced.result();
    if (rt.rank() == 0) check_error(ended, errc::exception, "no sum");
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_vector_whose_elements_cannot_be_assigned_goes_by_value) {
  simulate(2, [](runtime& rt) -> task<> {
    const std::vector<labelled> mine(5000, labelled{rt.rank()});
    const std::vector<labelled> given = co_await rt.world().broadcast(mine, 1);
    BOOST_TEST(given.back().label == 1);
  });
}

BOOST_AUTO_TEST_CASE(after_a_deadline_the_caller_has_its_memory_back) {
  simulate(3, [](runtime& rt) -> task<> {
    for (const std::size_t count : short_and_long) {
      numbers data(count, 1);
      const options limits{.deadline = rt.rank() == 0 ? 1ms : 1000ms};
      if (rt.rank() != 0) co_await rt.sleep(2ms);
      const result<> ended =
          co_await rt.world().allreduce_into(data, data, ops::sum, limits).result();
      if (rt.rank() == 0) {
        check_error(ended, errc::timed_out, "allreduce_into");
        std::ranges::fill(data, -5);
        co_await rt.sleep(100ms);
      }
      BOOST_TEST(std::ranges::count(data, rt.rank() == 0 ? -5 : 3) == std::ssize(data));
      co_await rt.world().barrier();
    }
  });
}

BOOST_AUTO_TEST_CASE(arrays_may_be_longer_than_max_message) {
  testing::cluster_options options{.ranks = 5, .ranks_per_host = 2};
  options.settings.max_message = 4096;
  simulate(options, [](runtime& rt) -> task<> {
    for (const std::size_t count : {200U, 1500U, 100'000U}) {
      numbers input(5 * count, rt.rank());
      numbers output(input.size());
      co_await rt.world().alltoall_into(input, output);
      BOOST_TEST(output.back() == 4);
      co_await rt.world().allreduce_into(input, output, ops::sum);
      BOOST_TEST(output.back() == 10);
    }
    const numbers by_value(100'000);
    check_error(co_await rt.world().broadcast(by_value, 0).result(), errc::too_large, "on rank 0");
  });
}

BOOST_AUTO_TEST_CASE(many_long_collectives_at_once_do_not_overload_a_link) {
  testing::cluster_options options;
  options.settings.hard_limit = 4 << 20;
  simulate(options, [](runtime& rt) -> task<> {
    std::vector<numbers> arrays(64, numbers(65'536, 1));
    promise<> all;
    for (numbers& each : arrays) rt.world().allreduce_into(each, each, ops::sum, all);
    BOOST_TEST(co_await rt.rpc(1 - rt.rank(), [] { return true; }));
    co_await all.finalize();
    BOOST_TEST(arrays.back().back() == 2);
  });
}

BOOST_AUTO_TEST_CASE(quiesce_and_the_end_of_the_job_wait_for_chunks) {
  int finished = 0;
  std::vector<numbers> data(3, numbers(400'000, 1));
  simulate(3, [&](runtime& rt) -> task<> {
    numbers& mine = data[static_cast<std::size_t>(rt.rank())];
    const auto count = [&](const result<>& ended) { finished += ended ? 1 : 0; };
    rt.world().allreduce_into(mine, mine, ops::sum, on(rt.master(), count));
    co_await rt.quiesce();
    BOOST_TEST(finished >= 3);
    rt.world().allreduce_into(mine, mine, ops::sum, on(rt.master(), count));
  });
  BOOST_TEST(finished == 6);
  BOOST_TEST(data[2].back() == 9);
}

BOOST_AUTO_TEST_CASE(a_team_with_no_handle_outlives_its_puts_when_a_member_is_lost) {
  for (duration at = 1ms; at < 2500us; at += 300us) {
    testing::cluster_options options = surviving(3, {death(2, at)});
    options.ranks_per_host = 1;
    simulate(options, [](runtime& rt) -> task<> {
      numbers data(std::size_t{3} << 20, rt.rank() == 0 ? 7 : 0);
      future<> sent;
      {
        const result<team> all = co_await rt.world().split(0, 0).result();
        if (!all) co_return;
        co_await rt.sleep(1ms);
        sent = all->broadcast_into(data, 0);
      }
      const result<> ended = co_await sent.result();
      BOOST_TEST((ended ? data.back() == 7 : ended.error().code() == errc::peer_lost));
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
