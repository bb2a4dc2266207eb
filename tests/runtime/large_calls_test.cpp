// Arguments and results that travel beside their message.

#include <deque>
#include <numeric>
#include <random>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using cells = std::vector<std::uint32_t>;

/// The fewest cells that are not copied into their message.
constexpr std::size_t many_cells = detail::smallest_attachment / sizeof(std::uint32_t);

cells count_from(std::uint32_t first, std::size_t count = many_cells) {
  cells made(count);
  std::iota(made.begin(), made.end(), first);
  return made;
}

cells echo_cells(cells given) {
  return given;
}

/// It has constructors, since g++ 12 cannot be given an aggregate as an rvalue.
struct two_fields {
  two_fields() = default;
  explicit two_fields(std::uint32_t from)
      : first{count_from(from)},
        between{2},
        second(detail::smallest_attachment, 'x'),
        nested{count_from(3), count_from(4, 9), count_from(5)} {}

  cells first;
  int between = 0;
  std::string second;
  std::vector<cells> nested;

  bool operator==(const two_fields&) const = default;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, two_fields& x) {
  return f(x.first, x.between, x.second, x.nested);
}

/// Its `inspect` names a vector that others share, and saves a temporary that it loads as a deque.
struct indirect {
  indirect() = default;
  indirect(const cells& first, const cells& second)
      : shared{std::make_shared<cells>(first)}, queue(second.begin(), second.end()) {}

  std::shared_ptr<cells> shared = std::make_shared<cells>();
  std::deque<std::uint32_t> queue;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, indirect& x) {
  if constexpr (Inspector::reads_state) {
    cells copy{x.queue.begin(), x.queue.end()};
    return f(*x.shared, copy);
  } else {
    return f(*x.shared, x.queue);
  }
}

/// Its `inspect` saves a member that it fills for the purpose, and then frees.
struct scratched {
  scratched() : scratch(1) {}

  cells scratch;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, scratched& x) {
  if constexpr (Inspector::reads_state) {
    const std::unique_ptr<cells, void (*)(cells*)> until_saved{
        &(x.scratch = count_from(1)), [](cells* saved) { *saved = cells{}; }};
    return f(x.scratch);
  } else {
    return f(x.scratch);
  }
}

testing::cluster_options on_network(bool is_lossy, testing::cluster_options options = {}) {
  options.datagrams = is_lossy;
  if (is_lossy) options.faults = {.drop = 0.05, .duplicate = 0.02, .reorder = 0.1};
  return options;
}

task<> check_credit_is_back(runtime& rt) {
  co_await rt.quiesce();
  co_await rt.sleep(50ms);
  BOOST_TEST((co_await statistics_of(rt)).outstanding_bytes == 0U);
  co_await rt.sleep(50ms);
}

task<int> lend_own_cells(runtime& rt, dist<cells>& target) {
  const cells own = count_from(5, 8 * many_cells);
  co_await rt.rpc(
      1, [](cells& kept, cells given) { kept = std::move(given); }, target, borrow(own));
  co_return 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(large_calls)

BOOST_AUTO_TEST_CASE(they_arrive_whole_at_every_place_and_size) {
  for (const bool is_lossy : {false, true})
    simulate(on_network(is_lossy), [](runtime& rt) -> task<> {
      const auto later = [](runtime& there, cells given) -> task<cells> {
        co_await there.sleep(1ms);
        co_return given;
      };
      for (const destination to : {destination{1 - rt.rank()}, destination{rt.rank()},
                                   destination{1 - rt.rank(), place::any_worker},
                                   destination{1 - rt.rank(), place::scheduler}})
        for (const std::size_t count : {many_cells - 1, many_cells, 4 * many_cells + 1}) {
          const cells data = count_from(7, count);
          BOOST_TEST((co_await rt.rpc<echo_cells>(to, data) == data));
          BOOST_TEST((co_await rt.rpc<echo_cells>(to, borrow(data)) == data));
          BOOST_TEST((co_await rt.rpc(to, later, count_from(7, count)) == data));
        }
      co_await check_credit_is_back(rt);
    });
}

BOOST_AUTO_TEST_CASE(only_what_is_moved_or_borrowed_is_read_after_the_call_returns) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto first_of = [](const cells& given) { return given.front(); };
    const auto changed_after = [](std::uint32_t* first, future<std::uint32_t> seen) {
      ++*first;
      return seen;
    };
    cells data = count_from(0);
    std::uint32_t* const first = data.data();
    BOOST_TEST(co_await changed_after(first, rt.rpc(1, first_of, data)) == 0U);
    BOOST_TEST(co_await changed_after(first, rt.rpc(1, first_of, std::span{data})) == 1U);
    BOOST_TEST(co_await changed_after(first, rt.rpc(1, first_of, borrow(data))) == 3U);
    const auto moved = changed_after(first, rt.rpc(1, first_of, std::move(data)));
    BOOST_TEST(co_await moved == 4U);
  });
}

BOOST_AUTO_TEST_CASE(a_result_is_taken_unless_it_is_a_reference) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<cells> kept{rt.world(), count_from(3)};
    const int other = 1 - rt.rank();
    const auto show = [](cells& own) -> cells& { return own; };
    const auto give = [](cells& own) -> cells&& { return std::move(own); };
    BOOST_TEST((co_await rt.rpc(other, show, kept) == count_from(3)));
    BOOST_TEST((co_await rt.rpc(other, give, kept) == count_from(3)));
    co_await rt.quiesce();
    BOOST_TEST(kept->empty());
  });
}

BOOST_AUTO_TEST_CASE(one_call_has_several_beside_a_large_frame) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const two_fields wanted{1};
    const std::vector<cells> small(20, count_from(6, many_cells - 1));
    const auto echo = [](two_fields given, std::vector<cells> more) {
      return std::pair{std::move(given), std::move(more)};
    };
    two_fields moved = wanted;
    auto answer = rt.rpc(1, echo, std::move(moved), small);
    const auto [fields, rest] = co_await std::move(answer);
    BOOST_TEST((fields == wanted && rest == small));
  });
}

BOOST_AUTO_TEST_CASE(a_moved_value_loses_only_its_own_members) {
  simulate_first({}, [](runtime& rt) -> task<> {
    indirect sent{count_from(1), count_from(2)};
    const std::shared_ptr<cells> shared = sent.shared;
    const auto is_right = [](const indirect& given) {
      return *given.shared == count_from(1) && std::ranges::equal(given.queue, count_from(2));
    };
    const auto answer = rt.rpc(1, is_right, std::move(sent));
    BOOST_TEST(co_await answer);
    BOOST_TEST((*shared == count_from(1)));
  });
}

BOOST_AUTO_TEST_CASE(the_temporaries_of_an_inspect_function_are_not_borrowed) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const cells lent = count_from(9);
    const std::vector<indirect> rows{{count_from(1), count_from(2)},
                                     {count_from(3), count_from(4)}};
    const auto is_right = [](const cells& first, const std::vector<indirect>& given) {
      return first == count_from(9) && std::ranges::equal(given.at(0).queue, count_from(2)) &&
             std::ranges::equal(given.at(1).queue, count_from(4));
    };
    BOOST_TEST(co_await rt.rpc(1, is_right, borrow(lent), borrow(rows)));
  });
}

BOOST_AUTO_TEST_CASE(a_moved_value_that_changes_as_it_is_saved_is_refused) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto is_right = [](const scratched& given) { return given.scratch == count_from(1); };
    scratched sent;
    BOOST_TEST(co_await rt.rpc(1, is_right, sent));
    auto moved = rt.rpc(1, is_right, std::move(sent));
    check_error(co_await moved.result(), errc::misuse, "has changed a large member");
    auto returned = rt.rpc(1, [] { return scratched{}; });
    check_error(co_await returned.result(), errc::misuse, "has changed a large member");
  });
}

BOOST_AUTO_TEST_CASE(they_keep_their_order_also_while_they_wait_for_a_dist) {
  for (const bool is_lossy : {false, true})
    for (const duration delay : {0ms, 500ms})
      simulate(on_network(is_lossy), [&](runtime& rt) -> task<> {
        if (rt.rank() == 1) co_await rt.sleep(delay);
        dist<cells> seen{rt.world(), {}};
        const auto note = [](cells& all, const cells& given) {
          all.push_back(given == count_from(given.front(), given.size()) ? given.front() : 99);
        };
        constexpr std::array<std::size_t, 8> sizes{1, 8, 1, 0, 0, 2, 0, 1};
        for (std::uint32_t at = 0; rt.rank() == 0 && at < sizes.size(); ++at)
          static_cast<void>(rt.post(1, note, seen, count_from(at, sizes[at] * many_cells + 1)));
        co_await check_credit_is_back(rt);
        BOOST_TEST((rt.rank() == 0 || *seen == count_from(0, sizes.size())));
      });
}

BOOST_AUTO_TEST_CASE(a_post_is_ready_once_what_it_borrows_is_free) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<std::uint32_t> whole{rt.world(), 0};
    const auto count = [](std::uint32_t& sum, const cells& given) {
      sum += given == count_from(sum) ? 1U : 0U;
    };
    for (std::uint32_t round = 0; round < 20; ++round) {
      const cells own = count_from(round);
      const future<> freed = rt.post(1 - rt.rank(), count, whole, borrow(own));
      BOOST_TEST(!freed.is_ready());
      co_await freed;
    }
    co_await check_credit_is_back(rt);
    BOOST_TEST(*whole == 20U);
  });
}

BOOST_AUTO_TEST_CASE(a_call_that_may_end_early_frees_its_memory_at_once) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<cells> kept{rt.world(), {}};
    const auto keep = [](cells& own, cells given) { own = std::move(given); };
    if (rt.rank() == 0) {
      cells own = count_from(1, 8 * many_cells);
      const options soon{.deadline = 1us};
      check_error(co_await rt.rpc(1, keep, kept, borrow(own), soon).result(), errc::timed_out,
                  "rpc");
      std::ranges::fill(own, 0);
    }
    co_await rt.quiesce();
    BOOST_TEST((rt.rank() == 0 || *kept == count_from(1, 8 * many_cells)));
  });
}

BOOST_AUTO_TEST_CASE(a_task_keeps_what_it_has_lent_when_its_actor_ends) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<cells> kept{rt.world(), {}};
    const auto lender = [&](caf::event_based_actor* self) -> caf::behavior {
      return {[&, self](int) { return respond(self, lend_own_cells(rt, kept)); },
              [self](caf::close_atom) { self->quit(); }};
    };
    if (rt.rank() == 0) {
      const caf::actor target = rt.system().spawn(lender);
      const future<int> answer = rt.request<int>(target, 0);
      co_await rt.sleep(1us);
      co_await rt.post(target, caf::close_atom_v);
      BOOST_TEST(!co_await answer.result());
    }
    co_await rt.quiesce();
    BOOST_TEST((rt.rank() == 0 || *kept == count_from(5, 8 * many_cells)));
  });
}

BOOST_AUTO_TEST_CASE(they_count_towards_the_limits) {
  testing::cluster_options options;
  options.settings = small_limits();
  options.settings.max_message = 3 * detail::smallest_attachment;
  simulate(options, [](runtime& rt) -> task<> {
    const auto take = [](const cells&, const cells&) {};
    const auto fail = [](const cells&) { throw std::runtime_error{"no use"}; };
    const int other = 1 - rt.rank();
    cells first = count_from(0, 2 * many_cells);
    check_error(co_await rt.rpc(other, take, std::move(first), count_from(0)).result(),
                errc::too_large, "max_message, which is 786432 bytes");
    // NOLINTNEXTLINE(bugprone-use-after-move): a call that is refused moves nothing.
    BOOST_TEST((first == count_from(0, 2 * many_cells)));
    check_error(co_await rt.rpc(other, fail, borrow(first)).result(), errc::exception, "no use");
    co_await check_credit_is_back(rt);
    promise<> admitted;
    for (int call = 0; call < 2; ++call) rt.rpc(other, take, borrow(first), cells{}, admitted);
    check_error(co_await rt.rpc(other, take, borrow(first), cells{}).result(), errc::overloaded,
                "hard_limit");
    co_await admitted.finalize();
  });
}

BOOST_AUTO_TEST_CASE(the_end_of_the_job_waits_for_them) {
  const auto fail = [](const cells& given) {
    throw std::runtime_error{std::to_string(given.back())};
  };
  const result<int> ended = try_job({}, [&](runtime& rt) -> task<> {
    if (rt.rank() == 0) static_cast<void>(rt.post(1, fail, count_from(1, 1'000'000)));
    co_return;
  });
  check_error(ended, errc::exception, "a post from rank 0 failed: 1000000");
}

BOOST_AUTO_TEST_CASE(a_peer_dies_at_any_moment) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const bool is_lossy = seed % 4 == 3;
    const duration at = 1us * (std::mt19937_64{seed}() % 3000);
    testing::cluster_options options = on_network(is_lossy, surviving(3, {death(2, at)}, seed));
    options.settings.failure_timeout = 100ms;
    // The dying rank's frames are destroyed while it still lends.
    const cells lent_by_the_victim = count_from(9);
    simulate(options, [&](runtime& rt) -> task<> {
      const auto check = [](const cells& given) { BOOST_TEST((given == count_from(9))); };
      while (rt.rank() == 2) co_await rt.post(0, check, borrow(lent_by_the_victim));
      for (result<> outcome; outcome;) {
        const cells own = count_from(9);
        if (rt.rank() == 1) {
          outcome = co_await rt.post(2, check, borrow(own)).result();
        } else if (const auto back = co_await rt.rpc<echo_cells>(2, borrow(own)).result()) {
          check(*back);
        } else {
          outcome = back.error();
        }
        if (!outcome) check_error(outcome, errc::peer_lost, "rank 2");
      }
      BOOST_TEST((co_await rt.rpc<echo_cells>(1 - rt.rank(), count_from(4)) == count_from(4)));
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
