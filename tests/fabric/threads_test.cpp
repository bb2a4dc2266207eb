#include <atomic>
#include <future>
#include <thread>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {
namespace {

using namespace std::chrono_literals;

auto in_thread(auto work) {
  return std::async(std::launch::async, std::move(work));
}

/// Asleep whenever idle, each end answers the other, so every message needs a wake-up.
void play_ping_pong(endpoint& here, peer_id other, completion_queue& inbox, bool serves) {
  here.subscribe(7, inbox);
  for (int i = 0; i < 2000; ++i) {
    if (serves) here.post(other, 7, pattern(i % 2 == 0 ? 8 : 200)).value();
    sleep_until(here, [&] { return inbox.pop().has_value(); });
    if (!serves) here.post(other, 7, pattern(8)).value();
  }
}

/// The driver of `a` has gone to sleep, or is about to, when another thread leaves a backlog.
void move_a_backlog_behind_a_sleeper(two_ends& ends) {
  constexpr std::size_t count = 6;
  std::atomic<bool> has_posted{false};
  ends.b.subscribe(7, ends.inbox);
  auto driver =
      in_thread([&] { sleep_until(ends.a, [&] { return has_posted && ends.a.is_flushed(); }); });
  for (std::size_t i = 0; i < count; ++i) {
    ends.a.post(ends.to_b, 7, pattern(i * 3 * mib, i)).value();
    sleep_until(ends.b, [&] { return !ends.inbox.empty(); });
    BOOST_TEST(is_pattern(ends.inbox.pop()->data.view(), i * 3 * mib, i));
  }
  has_posted = true;
  ends.a.wake();
  driver.get();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(threads)

ODEON_CONTRACT(posts_from_several_threads_keep_each_threads_order) {
  constexpr tag posters = 4;
  constexpr std::size_t count = 2000;
  const auto size_of = [&](tag poster, std::size_t i) {
    return (ends.seed() + poster + i * 7919) % (i % 50 == 0 ? 200 * kib : 200);
  };
  std::vector<std::future<void>> running;
  for (tag poster = 0; poster < posters; ++poster) {
    ends.b.subscribe(poster, ends.inbox);
    running.push_back(in_thread([&, poster] {
      const peer_id peer =
          ends.kind() == "tcp" ? ends.to_b : ends.a.add_peer(ends.b.address()).value();
      for (std::size_t i = 0; i < count; ++i)
        ends.a.post(peer, poster, pattern(size_of(poster, i), i)).value();
    }));
  }
  // A simulated network is never driven beside a post.
  if (ends.transport() == "sim")
    for (auto& each : running) each.wait();

  std::vector<std::size_t> seen(posters);
  for (std::size_t n = 0; n < posters * count; ++n) {
    const completion in = ends.next(ends.inbox);
    const std::size_t i = seen.at(in.tag)++;
    BOOST_TEST_REQUIRE(is_pattern(in.data.view(), size_of(in.tag, i), i));
  }
  for (auto& each : running) each.get();
}

ODEON_CONTRACT(a_wake_ends_the_next_wait) {
  ends.fence();
  const time_point deadline = real_clock{}.now() + patience;
  ends.a.wake();
  ends.a.wait(patience);
  BOOST_TEST((real_clock{}.now() < deadline));
}

ODEON_CONTRACT(no_wake_is_lost) {
  constexpr std::size_t rounds = 500;
  std::atomic<std::size_t> asked{0};
  std::vector<std::promise<void>> answers(rounds);
  auto driver = in_thread([&] {
    for (std::size_t round = 0; round < rounds; ++round) {
      sleep_until(ends.a, [&] { return asked > round; });
      answers[round].set_value();
    }
  });
  for (std::promise<void>& each : answers) {
    const std::future<void> answer = each.get_future();
    ++asked;
    ends.a.wake();
    BOOST_TEST_REQUIRE((answer.wait_for(patience) == std::future_status::ready));
  }
  driver.get();
}

ODEON_CONTRACT(an_idle_wait_ends_by_its_timeout) {
  ends.fence();
  for (const duration timeout :
       {duration::min(), duration{}, duration{1ns}, duration{200us}, duration{3ms}})
    ends.a.wait(timeout);
  ends.b.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, pattern(8)).value();
  BOOST_TEST(ends.next(ends.inbox).size == 8U);
}

BOOST_AUTO_TEST_CASE(an_idle_endpoint_sleeps) {
  for (const char* transport : {"self", "shm", "tcp", addressed_tcp, ofi_under_test()}) {
    two_ends ends{transport};
    ends.a.post(ends.to_b, 7, pattern(beyond_any_ring)).value();
    ends.fence();
    // An endpoint that did not sleep would come round many thousand times.
    int rounds = 0;
    const time_point end = real_clock{}.now() + 100ms;
    for (; real_clock{}.now() < end; ++rounds)
      if (!ends.a.progress()) ends.a.wait(end - real_clock{}.now());
    BOOST_TEST(rounds < 50, transport << " came round " << rounds << " times");
  }
}

BOOST_AUTO_TEST_CASE(a_message_wakes_a_sleeper) {
  for (const char* transport : {"shm", "tcp", addressed_tcp, ofi_under_test()}) {
    two_ends ends{transport};
    auto other = in_thread([&] { play_ping_pong(ends.b, ends.to_a, ends.inbox, false); });
    play_ping_pong(ends.a, ends.to_b, ends.sent, true);
    other.get();
    BOOST_TEST((ends.inbox.empty() && ends.sent.empty()));
  }
}

BOOST_AUTO_TEST_CASE(a_post_to_self_wakes_the_driver) {
  two_ends ends{"self"};
  constexpr std::size_t count = 200;
  ends.a.subscribe(7, ends.inbox);
  auto poster = in_thread([&] {
    for (std::size_t i = 0; i < count; ++i) {
      ends.a.post(ends.to_a, 7, pattern(i % 10 == 9 ? mib : i)).value();
      std::this_thread::yield();
    }
  });
  sleep_until(ends.a, [&] { return ends.inbox.size() == count; });
  poster.get();
  BOOST_TEST(ends.a.is_flushed());
}

BOOST_AUTO_TEST_CASE(a_backlog_moves_while_its_driver_sleeps) {
  for (const char* transport : {"shm", "tcp", addressed_tcp, ofi_under_test()}) {
    two_ends ends{transport};
    move_a_backlog_behind_a_sleeper(ends);
  }
}

BOOST_AUTO_TEST_CASE(posts_on_an_open_link_need_no_driver) {
  for (const char* transport : {"shm", "tcp", addressed_tcp, ofi_under_test()}) {
    two_ends ends{transport};
    ends.fence();
    ends.b.subscribe(7, ends.inbox);
    // More than a transport has buffers for sending.
    constexpr std::size_t count = 100;
    for (std::size_t i = 0; i < count; ++i) ends.a.post(ends.to_b, 7, pattern(100, i)).value();
    sleep_until(ends.b, [&] { return ends.inbox.size() == count; });
    for (std::size_t i = 0; i < count; ++i)
      BOOST_TEST(is_pattern(ends.inbox.pop()->data.view(), 100, i));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
