#include "exit_cause.hpp"

#include <boost/test/unit_test.hpp>

#include "roster.hpp"

namespace odeon::test {
namespace {

using namespace std::chrono_literals;
namespace launch = detail::launch;
using odeon::command::exit_cause;
using odeon::command::roster;
using enum exit_cause::kind;

constexpr time_point start{1h};

launch::connection join(roster& ranks, int rank) {
  auto [ours, theirs] = *launch::make_launcher_socket();
  ranks.set_launcher_socket(rank, std::move(ours));
  return *launch::knock(theirs.get());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(first_cause)

BOOST_AUTO_TEST_CASE(a_death_explains_the_aborts_that_were_heard_before_it) {
  exit_cause outcome;
  BOOST_TEST((outcome.deadline() == time_point::max()));
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  BOOST_TEST((outcome.deadline() > start + 2ms));
  outcome.add({left, 1, 137, "killed", start + 2ms, true});
  outcome.add({aborted, 2, 1, "lost rank 1", start - 1ms});
  BOOST_TEST(outcome.cause()->text == "killed");
  BOOST_TEST((outcome.deadline() == start + 2ms));
}

BOOST_AUTO_TEST_CASE(a_slow_death_has_a_second_to_explain_them) {
  exit_cause outcome;
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  BOOST_TEST((outcome.deadline() == start + 1s));
}

BOOST_AUTO_TEST_CASE(a_better_cause_does_not_renew_that_second) {
  exit_cause outcome;
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  outcome.add({left, 1, 1, "hung up", start + 900ms});
  BOOST_TEST(outcome.cause()->text == "hung up");
  BOOST_TEST((outcome.deadline() == start + 1s));
}

BOOST_AUTO_TEST_CASE(a_job_that_outlives_deaths_waits_only_for_earlier_aborts) {
  for (const bool outlives : {false, true}) {
    exit_cause outcome;
    roster ranks{1, outcome};
    launch::connection line = join(ranks, 0);
    if (outlives) line.queue(launch::kind::may_die);
    line.queue(launch::kind::abort, 1, "deadlock");
    line.flush();
    ranks.serve(0);
    BOOST_REQUIRE(outcome.cause());
    BOOST_TEST((outcome.deadline() - outcome.cause()->when == (outlives ? 200ms : 1000ms)));
  }
}

BOOST_AUTO_TEST_CASE(one_half_of_an_even_split_is_left_to_give_the_status) {
  exit_cause outcome;
  roster ranks{2, outcome};
  std::array lines{join(ranks, 0), join(ranks, 1)};
  for (const launch::kind news : {launch::kind::may_die, launch::kind::write_off})
    for (const int rank : {0, 1}) {
      launch::connection& line = lines.at(static_cast<std::size_t>(rank));
      line.queue(news, 1 - rank);
      line.flush();
      ranks.serve(rank);
    }
  BOOST_TEST(!ranks.is_written_off(0));
  BOOST_TEST(ranks.is_written_off(1));
}

BOOST_AUTO_TEST_CASE(the_abort_that_was_sent_first_is_the_cause) {
  exit_cause outcome;
  outcome.add({aborted, 0, 1, "lost rank 2", start + 1ms});
  outcome.add({aborted, 2, 3, "bad input", start});
  outcome.add({aborted, 1, 1, "lost rank 2", start + 2ms});
  BOOST_TEST(outcome.cause()->text == "bad input");
}

BOOST_AUTO_TEST_CASE(the_first_rank_to_leave_stays_the_cause_as_more_is_learnt) {
  exit_cause outcome;
  outcome.add({left, 1, 1, "hung up", start});
  outcome.add({left, 0, 134, "crashed too", start + 1ms, true});
  outcome.add({left, 1, 137, "killed", start + 2ms, true});
  BOOST_TEST(outcome.cause()->text == "killed");
}

BOOST_AUTO_TEST_CASE(an_interrupt_explains_all_else) {
  exit_cause outcome;
  outcome.add({left, 1, 130, "killed", start, true});
  outcome.add({interrupted, -1, 130, "stopped", start + 1ms, true});
  BOOST_TEST(outcome.cause()->text == "stopped");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
