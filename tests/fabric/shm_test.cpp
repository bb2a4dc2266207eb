#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <set>
#include <system_error>
#include <thread>

#include "fabric/testbed.hpp"
#include "odeon/fabric/detail/endpoint/endpoint_access.hpp"

namespace odeon::fabric::test {
namespace {

/// A process with its own endpoint, which knows the parent's. It never closes that endpoint.
class child {
 public:
  child(bytes parent_address, const std::function<void(endpoint&, peer_id)>& work)
      : pid_{::fork()} {
    if (pid_ < 0) throw std::runtime_error{"cannot fork"};
    if (pid_ != 0) return;
    ::alarm(static_cast<unsigned>(std::chrono::floor<std::chrono::seconds>(patience).count()));
    try {
      const auto here = endpoint::open().value();
      work(*here, here->add_peer(parent_address).value());
      ::_exit(0);
    } catch (...) {
      ::_exit(1);
    }
  }
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child() {
    if (pid_ > 0) kill();
  }

  /// Returns whether it succeeded.
  bool join() {
    int status = -1;
    ::waitpid(std::exchange(pid_, -1), &status, 0);
    return status == 0;
  }

  void kill() {
    ::kill(pid_, SIGKILL);
    join();
  }

 private:
  pid_t pid_;
};

struct parent : testbed {
  parent() : testbed{"shm"} { here.subscribe(7, inbox); }

  completion await(completion_queue& queue) {
    sleep_until(here, [&] { return !queue.empty(); });
    return *queue.pop();
  }

  completion_queue& inbox = new_queue();
  endpoint& here = open();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(shm_processes, parent)

BOOST_AUTO_TEST_CASE(a_sender_that_exited_before_we_looked_is_heard_and_then_lost) {
  constexpr std::size_t count = 200;
  child sender{here.address(), [](endpoint& there, peer_id to_parent) {
                 for (std::size_t i = 0; i < count; ++i)
                   there.post(to_parent, 7, pattern(i * 5, i)).value();
               }};
  BOOST_TEST(sender.join());
  for (std::size_t i = 0; i < count; ++i)
    BOOST_TEST_REQUIRE(is_pattern(await(inbox).data.view(), i * 5, i));
  BOOST_TEST(await(inbox).kind == event::peer_lost);
  BOOST_TEST(inbox.empty());
}

BOOST_AUTO_TEST_CASE(short_messages_taken_past_the_queue_keep_their_place) {
  constexpr std::size_t count = 3000;
  const auto size_of = [](std::size_t number) {
    return number % 500 == 499 ? 100 * kib : number % 130;
  };
  child sender{here.address(), [&](endpoint& there, peer_id to_parent) {
                 for (std::size_t i = 0; i < count; ++i) {
                   there.post(to_parent, 7, pattern(size_of(i), i)).value();
                   if (i % 7 == 0) there.post(to_parent, 8, pattern(20)).value();
                 }
                 sleep_until(there, [&] { return there.is_flushed(); });
               }};
  std::size_t next = 0;
  std::size_t taken_short = 0;
  sleep_until(here, [&] {
    while (const std::optional<completion> queued = inbox.pop()) {
      if (queued->kind != event::message) continue;
      BOOST_TEST_REQUIRE(is_pattern(queued->data.view(), size_of(next), next));
      ++next;
    }
    for (detail::short_message one{}; detail::endpoint_access::take_short(here, 7, one, 1);
         ++next) {
      BOOST_TEST_REQUIRE(is_pattern(one.view(), size_of(next), next));
      ++taken_short;
    }
    return next == count;
  });
  BOOST_TEST(sender.join());
  BOOST_TEST(taken_short > 0U);
}

BOOST_AUTO_TEST_CASE(each_poll_hears_every_sender_that_has_a_message) {
  const std::array senders{&open(), &open()};
  const auto post_from_each = [&](int count) {
    for (endpoint* const sender : senders) {
      const peer_id to_here = sender->add_peer(here.address()).value();
      for (int number = 0; number < count; ++number) sender->post(to_here, 7, pattern(8)).value();
    }
  };
  post_from_each(1);
  for (std::size_t heard = 0; heard < senders.size(); ++heard) await(inbox);
  while (here.progress()) continue;

  post_from_each(100);
  here.progress();
  std::set<peer_id> heard;
  while (const std::optional<completion> each = inbox.pop()) heard.insert(each->peer);
  BOOST_TEST(heard.size() == senders.size());
}

BOOST_AUTO_TEST_CASE(a_killed_peer_fails_each_pending_operation_once) {
  child victim{here.address(), [](endpoint& there, peer_id to_parent) {
                 there.post(to_parent, 7, bytes{}).value();
                 there.post(to_parent, 8, pattern(beyond_any_ring)).value();
                 ::pause();
               }};
  const peer_id peer = await(inbox).peer;
  const auto message = pattern(beyond_any_ring);
  std::vector<std::byte> into(beyond_any_ring);
  completion_queue& failed = new_queue();
  here.send(peer, 1, message, failed).value();
  here.send(peer, 1, {}, failed).value();
  here.receive(peer, 8, into, failed).value();
  here.receive(peer, 9, into, failed).value();

  victim.kill();
  BOOST_TEST(await(inbox).kind == event::peer_lost);
  BOOST_TEST(failed.size() == 4U);
  while (const auto done = failed.pop()) BOOST_TEST(failed_with(done->status, errc::peer_lost));
  BOOST_TEST(here.is_flushed());
  close(here);
  BOOST_TEST((failed.empty() && inbox.empty()));
}

BOOST_AUTO_TEST_CASE(a_first_message_to_a_closed_endpoint_finds_it_lost_after_its_last_words) {
  endpoint& other = open();
  const peer_id peer = here.add_peer(other.address()).value();
  other.post(other.add_peer(here.address()).value(), 7, pattern(8)).value();
  close(other);

  completion_queue& sent = new_queue();
  here.send(peer, 1, {}, sent).value();
  BOOST_TEST(failed_with(await(sent).status, errc::peer_lost));
  BOOST_TEST(await(inbox).kind == event::message);
  BOOST_TEST(await(inbox).kind == event::peer_lost);
}

BOOST_AUTO_TEST_CASE(a_first_message_to_a_closed_stranger_finds_it_lost) {
  endpoint& other = open();
  const peer_id peer = here.add_peer(other.address()).value();
  close(other);
  here.post(peer, 1, bytes{}).value();
  BOOST_TEST(await(inbox).kind == event::peer_lost);
}

BOOST_AUTO_TEST_CASE(many_processes_connect_at_once) {
  constexpr std::size_t count = 100;
  std::deque<child> callers;
  for (std::size_t i = 0; i < count; ++i) {
    callers.emplace_back(here.address(), [i](endpoint& there, peer_id to_parent) {
      completion_queue answers;
      there.subscribe(8, answers);
      there.post(to_parent, 7, pattern(i + 1)).value();
      sleep_until(there, [&] { return !answers.empty(); });
      if (!is_pattern(answers.pop()->data.view(), i + 1)) ::_exit(1);
    });
  }
  std::size_t answered = 0;
  for (std::size_t lost = 0; lost < count;) {
    completion in = await(inbox);
    if (in.kind == event::peer_lost) {
      ++lost;
    } else {
      here.post(in.peer, 8, std::move(in.data)).value();
      ++answered;
    }
  }
  BOOST_TEST(answered == count);
  for (child& each : callers) BOOST_TEST(each.join());
}

BOOST_AUTO_TEST_CASE(a_caller_that_polls_rarely_soon_sees_a_new_link) {
  for (int spins = 0; spins < 100'000; ++spins) here.progress();
  endpoint& other = open();
  other.post(other.add_peer(here.address()).value(), 7, bytes{}).value();
  for (int polls = 0; polls < 20 && inbox.empty(); ++polls) {
    // This is the caller's computing: at least one tick of any kernel's clock.
    std::this_thread::sleep_for(std::chrono::milliseconds{11});
    here.progress();
  }
  BOOST_TEST(inbox.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_link_that_cannot_open_is_an_error_and_may_be_tried_again) {
  endpoint& other = open();
  const peer_id peer = other.add_peer(here.address()).value();
  // UBSan needs descriptors to check a virtual call that it has not seen before.
  static_cast<void>(std::generic_category().message(EMFILE));
  endpoint& earlier = open();
  earlier.post(earlier.add_peer(open().address()).value(), 7, bytes{}).value();
  const result<> refused = [&] {
    const no_descriptors_left limit;
    return other.post(peer, 7, pattern(1));
  }();
  BOOST_TEST(failed_with(refused, errc::unavailable, "ulimit -n"));
  other.post(peer, 7, pattern(2)).value();
  BOOST_TEST(await(inbox).size == 2U);
}

BOOST_AUTO_TEST_CASE(a_closed_endpoint_sleeps_instead_of_spinning) {
  endpoint_options options;
  options.transports = {"shm"};
  const auto closed = endpoint::open(options).value();
  closed->close();
  const time_point end = real_clock{}.now() + std::chrono::milliseconds{20};
  int waits = 0;
  for (; real_clock{}.now() < end; ++waits) closed->wait(std::chrono::milliseconds{20});
  BOOST_TEST(waits <= 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
