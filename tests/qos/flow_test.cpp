#include <boost/test/unit_test.hpp>

#include "odeon/qos/detail/protocols/batch.hpp"
#include "odeon/qos/detail/protocols/credit.hpp"
#include "odeon/qos/detail/protocols/pending_table.hpp"

namespace odeon::qos {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(credit)

constexpr credit_limits limits{.soft = 2 << 20, .hard = 64 << 20};

BOOST_AUTO_TEST_CASE(one_oversized_message_is_admitted) {
  send_credit account{limits};
  BOOST_TEST(account.admits());
  account.charge(100 << 20);
  BOOST_TEST(!account.admits());
  BOOST_TEST(account.refund(100 << 20));
  BOOST_TEST((account.admits() && account.has_room()));
  BOOST_TEST(!account.refund(5));
}

BOOST_AUTO_TEST_CASE(relief_comes_only_while_no_credit_returns) {
  send_credit account{limits};
  account.charge(8 << 20);
  time_point now{1h};
  for (std::uint64_t returned = 1; returned < 100; ++returned, now += 60us) {
    BOOST_TEST(account.refund(returned));
    BOOST_TEST(!account.relieve(now));
  }
  BOOST_TEST(account.relieve(now + 1ms));
}

BOOST_AUTO_TEST_CASE(relief_cannot_overrun_a_slow_or_stalled_receiver) {
  for (const std::uint64_t message : {1U << 10, 1U << 20, 10U << 20}) {
    for (const std::uint64_t returned_each_ms : {0U, 10U << 10}) {
      send_credit account{limits};
      std::uint64_t returned = 0;
      time_point now{1h};
      for (int tick = 0; tick < 100'000; ++tick, now += 100us) {
        if (tick % 100 == 0)
          returned = std::min(account.charged(), returned + 10 * returned_each_ms);
        BOOST_REQUIRE(account.refund(returned));
        while (account.has_room() || account.relieve(now)) {
          if (!account.admits()) BOOST_FAIL("overloaded by messages of " << message);
          account.charge(message);
        }
      }
      BOOST_TEST(account.outstanding() < limits.hard);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(batching)

struct just_sent {
  just_sent() { link.sent(time.now()); }
  bool add(std::size_t frame_size = 100) { return waiting.add(frame_size, link, time); }

  virtual_clock time;
  burst_detector link;
  batch waiting;
};

BOOST_FIXTURE_TEST_CASE(a_message_after_a_pause_leaves_at_once, just_sent) {
  time.advance_to(time.now() + 5us);
  BOOST_TEST(add());
}

BOOST_FIXTURE_TEST_CASE(an_answer_leaves_at_once, just_sent) {
  link.heard();
  BOOST_TEST(add());
}

BOOST_FIXTURE_TEST_CASE(a_link_that_has_only_answered_sends_two_before_it_batches, just_sent) {
  for (int count = 0; count < 20; ++count) {
    link.heard();
    link.sent(time);
  }
  BOOST_TEST(link.quiet(time));
  link.sent(time);
  BOOST_TEST(!link.quiet(time));
  link.heard();
  link.sent(time);
  BOOST_TEST(!link.quiet(time));
}

BOOST_FIXTURE_TEST_CASE(a_burst_leaves_when_full, just_sent) {
  for (int count = 0; count < 500; ++count) BOOST_TEST(!add());
  BOOST_TEST(add(full_batch_size));
}

BOOST_FIXTURE_TEST_CASE(a_burst_leaves_when_old, just_sent) {
  BOOST_TEST(!add());
  time.advance_to(time.now() + max_batch_age);
  BOOST_TEST(add());
}

BOOST_FIXTURE_TEST_CASE(a_batch_that_fills_quickly_has_longer_inside_its_turn, just_sent) {
  const time_point opened = time.now();
  for (int count = 0; count < 8; ++count) BOOST_TEST(!add());
  time.advance_to(opened + max_batch_age);
  BOOST_TEST(waiting.old(time.now()));
  for (int count = 8; count < 63; ++count) BOOST_TEST(!add());
  time.advance_to(opened + max_filling_age);
  BOOST_TEST(add());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(pending)

BOOST_AUTO_TEST_CASE(a_token_works_once) {
  pending_table<int> table;
  const std::uint64_t first = table.add(1);
  const std::uint64_t second = table.add(2);
  BOOST_TEST(table.take(first).value() == 1);
  const std::uint64_t third = table.add(3);
  BOOST_TEST(!table.take(first));
  BOOST_TEST(!table.take(12345));
  int sum = 0;
  table.for_each([&](std::uint64_t, int value) { sum += value; });
  BOOST_TEST(sum == 5);
  BOOST_TEST(table.take(third).value() == 3);
  BOOST_TEST(table.take(second).value() == 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos
