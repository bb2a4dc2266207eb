#include "verdict.hpp"

#include <boost/test/unit_test.hpp>

namespace odeon::test {
namespace {

using namespace std::chrono_literals;
using odeon::command::verdict;
using enum verdict::kind;

constexpr time_point start{1h};

}  // namespace

BOOST_AUTO_TEST_SUITE(first_cause)

BOOST_AUTO_TEST_CASE(a_death_explains_the_aborts_that_were_heard_before_it) {
  verdict outcome;
  BOOST_TEST((outcome.deadline() == time_point::max()));
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  BOOST_TEST((outcome.deadline() > start + 2ms));
  outcome.add({left, 1, 137, "killed", start + 2ms, true});
  outcome.add({aborted, 2, 1, "lost rank 1", start - 1ms});
  BOOST_TEST(outcome.cause()->text == "killed");
  BOOST_TEST((outcome.deadline() == start + 2ms));
}

BOOST_AUTO_TEST_CASE(a_slow_death_has_a_second_to_explain_them) {
  verdict outcome;
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  BOOST_TEST((outcome.deadline() == start + 1s));
}

BOOST_AUTO_TEST_CASE(a_better_cause_does_not_renew_that_second) {
  verdict outcome;
  outcome.add({aborted, 0, 1, "lost rank 1", start});
  outcome.add({left, 1, 1, "hung up", start + 900ms});
  BOOST_TEST(outcome.cause()->text == "hung up");
  BOOST_TEST((outcome.deadline() == start + 1s));
}

BOOST_AUTO_TEST_CASE(a_job_that_outlives_deaths_waits_only_for_earlier_aborts) {
  verdict outcome;
  outcome.add({aborted, 0, 1, "deadlock", start, false, true});
  BOOST_TEST((outcome.deadline() == start + 200ms));
}

BOOST_AUTO_TEST_CASE(the_abort_that_was_sent_first_is_the_cause) {
  verdict outcome;
  outcome.add({aborted, 0, 1, "lost rank 2", start + 1ms});
  outcome.add({aborted, 2, 3, "bad input", start});
  outcome.add({aborted, 1, 1, "lost rank 2", start + 2ms});
  BOOST_TEST(outcome.cause()->text == "bad input");
}

BOOST_AUTO_TEST_CASE(the_first_rank_to_leave_stays_the_cause_as_more_is_learnt) {
  verdict outcome;
  outcome.add({left, 1, 1, "hung up", start});
  outcome.add({left, 0, 134, "crashed too", start + 1ms, true});
  outcome.add({left, 1, 137, "killed", start + 2ms, true});
  BOOST_TEST(outcome.cause()->text == "killed");
}

BOOST_AUTO_TEST_CASE(an_interrupt_explains_all_else) {
  verdict outcome;
  outcome.add({left, 1, 130, "killed", start, true});
  outcome.add({interrupted, -1, 130, "stopped", start + 1ms, true});
  BOOST_TEST(outcome.cause()->text == "stopped");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
