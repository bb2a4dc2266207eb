// Peers that are stopped, killed or never reached.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <set>

#include "fabric/memory_bed.hpp"
#include "support/paths.hpp"
#include "support/reset_connections.hpp"

namespace odeon::fabric::test {
namespace {

using odeon::test::reset_connections;
using std::chrono::milliseconds;

/// A process that lends a region to `parent`, and then only polls.
class lender {
 public:
  static constexpr std::size_t size = 32 * mib;
  static constexpr tag key_tag = 1;

  /// It is a program of its own, since a mere fork cannot use a NIC that this process has opened.
  lender(const endpoint_options& options, backing kind) {
    BOOST_TEST_REQUIRE(::pipe(addresses_.data()) == 0);
    const std::string bytes_lent = std::to_string(size);
    const std::string program = odeon::test::probe_path("fabric_lender");
    pid_ = ::fork();
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::dup2(addresses_[0], STDIN_FILENO);
      ::execl(program.c_str(), program.c_str(), options.transports.front().c_str(),
              options.interface.c_str(), kind == backing::own_buffer ? "own" : "shared",
              bytes_lent.c_str(), nullptr);
      ::_exit(1);
    }
    BOOST_TEST_REQUIRE(pid_ > 0);
  }
  lender(const lender&) = delete;
  lender& operator=(const lender&) = delete;
  ~lender() {
    halt(SIGKILL);
    for (const int end : addresses_) ::close(end);
  }

  /// Returns once `parent` may use RDMA.
  void start(testbed& bed, endpoint& parent) {
    const bytes address = parent.address();
    BOOST_TEST_REQUIRE(::write(addresses_[1], address.data(), address.size()) > 0);
    completion_queue& done = bed.new_queue();
    parent.receive(any_peer, key_tag, std::as_writable_bytes(std::span{&key, 1}), done).value();
    peer = bed.next(done).peer;
    std::byte first{};
    parent.get(peer, key, 0, &first, {1}, done, nullptr).value();
    bed.next(done).status.value();
  }

  /// Returns once the signal has stopped or ended it.
  void halt(int signal) {
    if (pid_ <= 0) return;
    ::kill(pid_, signal);
    ::waitpid(pid_, nullptr, signal == SIGSTOP ? WUNTRACED : 0);
    if (signal == SIGKILL) pid_ = -1;
  }
  void resume() const { ::kill(pid_, SIGCONT); }

  peer_id peer = any_peer;
  memory_key key;

 private:
  std::array<int, 2> addresses_{};
  pid_t pid_ = -1;
};

/// An endpoint, and processes that lend to it.
struct borrower : testbed {
  borrower(std::size_t count, duration its_patience, const char* over = ofi_under_test(),
           backing kind = backing::shared)
      : testbed{over} {
    for (std::size_t i = 0; i < count; ++i) lenders.emplace_back(options(), kind);
    endpoint_options chosen = options();
    chosen.patience = its_patience;
    here = &open(chosen);
    for (lender& each : lenders) each.start(*this, *here);
  }

  completion await(completion_queue& queue) const {
    sleep_until(*here, [&] { return !queue.empty(); });
    return *queue.pop();
  }

  /// Drives the endpoint for at least that long.
  void idle_for(duration span) const {
    for (const time_point end = real_clock{}.now() + span; real_clock{}.now() < end;)
      if (!here->progress()) here->wait(end - real_clock{}.now());
  }

  /// Returns once a get from that lender has brought some of its bytes, which are zeros.
  void begin_get(const lender& from) {
    std::ranges::fill(local, std::byte{1});
    here->get(from.peer, from.key, 0, local.data(), {local.size()}, done, nullptr).value();
    drive_until([&] { return local.front() == std::byte{}; });
  }

  std::vector<std::byte> local = std::vector<std::byte>(lender::size);
  std::deque<lender> lenders;
  endpoint* here = nullptr;
  completion_queue& done = new_queue();
};

/// More peers than it takes to hold every slot.
void drop_halted_peers(int signal, const char* kind) {
  constexpr std::size_t halted = 5;
  constexpr std::size_t puts_each = 20;
  borrower with{halted + 1, duration::max(), kind};
  endpoint& here = *with.here;
  const region source = here.register_memory(std::span{with.local}.first(mib)).value();
  std::array<char, halted * puts_each> contexts{};
  for (std::size_t i = 0; i < contexts.size(); ++i) {
    lender& to = with.lenders[i / puts_each];
    if (i % puts_each == 0) to.halt(signal);
    here.put(to.peer, to.key, 0, with.local.data(), {mib}, with.done, &contexts.at(i)).value();
    here.post(to.peer, 7, pattern(60 * kib)).value();
    here.progress();
  }
  for (std::size_t i = 0; i < halted; ++i) here.drop(with.lenders[i].peer, "it is dead");

  std::set<void*> completed;
  for (std::size_t i = 0; i < contexts.size(); ++i) {
    const completion put = with.await(with.done);
    // A NIC needs no help from a process that is stopped.
    if (!has_card({}) || signal != SIGSTOP || !put.status)
      BOOST_TEST(failed_with(put.status, errc::peer_lost, "it is dead"));
    completed.insert(put.context);
  }
  BOOST_TEST(completed.size() == contexts.size());

  const lender& alive = with.lenders.back();
  here.post(alive.peer, 7, pattern(2 * mib)).value();
  here.put(alive.peer, alive.key, 0, with.local.data(), {2 * mib}, with.done, nullptr).value();
  with.await(with.done).status.value();
  sleep_until(here, [&] { return here.is_flushed(); });
  BOOST_TEST(with.done.empty());
}

/// Long enough for a NIC in an emulator to give up on a peer.
duration short_patience() {
  return milliseconds{has_card({}) ? 2000 : 300};
}

/// Takes a completion for each context, and then closes, which must bring no more.
void expect_each_lost_once(borrower& with, std::span<char> contexts, std::string_view why) {
  std::set<void*> pending;
  for (char& each : contexts) pending.insert(&each);
  while (!pending.empty()) {
    const completion done = with.await(with.done);
    BOOST_TEST(failed_with(done.status, errc::peer_lost, why));
    BOOST_TEST_REQUIRE(pending.erase(done.context) == 1U);
  }
  sleep_until(*with.here, [&] { return with.here->is_flushed(); });
  with.here->close();
  BOOST_TEST(with.done.empty());
}

/// Nobody tells the endpoint of the death.
void kill_with_puts_queued(const char* transport, backing kind) {
  borrower with{1, short_patience(), transport, kind};
  lender& to = with.lenders.front();
  to.halt(SIGSTOP);
  std::array<char, 40> contexts{};
  // Nothing polls in between, so that not even a NIC completes one.
  for (char& each : contexts)
    with.here->put(to.peer, to.key, 0, with.local.data(), {lender::size}, with.done, &each).value();
  to.halt(SIGKILL);
  expect_each_lost_once(with, contexts, "put to peer 0");
}

void cancel_sends_to_a_halted_peer(const char* transport) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    borrower with{1, duration::max(), transport};
    lender& to = with.lenders.front();
    to.halt(signal);
    std::array<char, 3> contexts{};
    for (char& each : contexts) with.here->send(to.peer, 7, with.local, with.done, &each).value();
    for (int i = 0; i < 2; ++i) with.here->drop(to.peer, "it is dead");
    expect_each_lost_once(with, contexts, "it is dead");
  }
}

}  // namespace

/// A case for the provider under test, and one for `tcp` by address. The body gets `kind`.
#define ODEON_NETWORK_CONTRACT(name)              \
  static void name(const char*);                  \
  BOOST_AUTO_TEST_CASE(name##_on_ofi) {           \
    name(ofi_under_test());                       \
  }                                               \
  BOOST_AUTO_TEST_CASE(name##_on_addressed_tcp) { \
    name(addressed_tcp);                          \
  }                                               \
  static void name(const char* kind)

BOOST_AUTO_TEST_SUITE(resets)

BOOST_AUTO_TEST_CASE(queued_puts_fail_once_when_their_target_is_killed_on_shm) {
  // A put into shared pages is never queued.
  kill_with_puts_queued("shm", backing::own_buffer);
}

ODEON_NETWORK_CONTRACT(queued_puts_fail_once_when_their_target_is_killed) {
  for (const backing memory : backings) kill_with_puts_queued(kind, memory);
}

BOOST_AUTO_TEST_CASE(a_cancelled_send_to_a_dead_peer_completes_once_on_shm) {
  cancel_sends_to_a_halted_peer("shm");
}

ODEON_NETWORK_CONTRACT(a_cancelled_send_to_a_dead_peer_completes_once) {
  cancel_sends_to_a_halted_peer(kind);
}

BOOST_AUTO_TEST_CASE(puts_to_killed_peers_fail_once_they_are_dropped_on_ofi) {
  drop_halted_peers(SIGKILL, ofi_under_test());
}

ODEON_NETWORK_CONTRACT(puts_to_stopped_peers_fail_once_they_are_dropped) {
  drop_halted_peers(SIGSTOP, kind);
}

ODEON_NETWORK_CONTRACT(half_a_get_from_a_stopped_peer_ends_by_dropping_or_closing) {
  for (const bool closes : {false, true}) {
    borrower with{2, duration::max(), kind};
    lender& from = with.lenders.front();
    with.begin_get(from);
    from.halt(SIGSTOP);
    with.idle_for(milliseconds{20});
    if (closes) {
      with.here->close();
    } else {
      with.here->drop(from.peer, "it is dead");
    }
    const completion got = with.await(with.done);
    // It may have been quick enough.
    BOOST_TEST((got.status || failed_with(got.status, closes ? errc::shutdown : errc::peer_lost)));
    if (closes) continue;
    with.begin_get(with.lenders.back());
    with.await(with.done).status.value();
  }
}

ODEON_NETWORK_CONTRACT(a_dropped_peer_is_ignored_and_learns_of_it) {
  two_ends ends{kind};
  ends.fence();
  ends.a.subscribe(7, ends.sent);
  ends.b.subscribe(7, ends.inbox);
  ends.b.drop(ends.to_a, "it is dead");
  reset_connections();
  ends.a.post(ends.to_b, 7, pattern(8)).value();
  BOOST_TEST(failed_with(ends.next(ends.sent).status, errc::peer_lost, "it has gone"));
  BOOST_TEST(ends.next(ends.inbox).kind == event::peer_lost);
  BOOST_TEST(ends.inbox.empty());
}

BOOST_AUTO_TEST_CASE(a_killed_peer_is_lost_when_the_patience_ends_on_ofi) {
  // A frame that fails says so, unless it is small enough to be injected.
  for (const std::size_t size : {std::size_t{8}, mib}) {
    borrower with{1, short_patience()};
    with.here->subscribe(7, with.done);
    with.lenders.front().halt(SIGKILL);
    with.here->post(with.lenders.front().peer, 7, pattern(size)).value();
    BOOST_TEST(failed_with(with.await(with.done).status, errc::peer_lost, "connection broke"));
    BOOST_TEST(with.here->is_flushed());
  }
}

BOOST_AUTO_TEST_CASE(a_killed_peer_is_lost_with_nothing_sent_to_it_on_addressed_tcp) {
  borrower with{1, duration::max(), addressed_tcp};
  with.here->subscribe(7, with.done);
  with.lenders.front().halt(SIGKILL);
  BOOST_TEST(failed_with(with.await(with.done).status, errc::peer_lost));
}

ODEON_NETWORK_CONTRACT(a_peer_that_is_never_reached_is_lost_when_the_patience_ends) {
  borrower with{0, short_patience(), kind};
  // It holds its port, and nobody drives it.
  const auto deaf = endpoint::open(with.options()).value();
  const peer_id peer = with.here->add_peer(deaf->address()).value();
  std::array<char, 1> context{};
  // `tcp` completes a send once it has a copy.
  const bytes message = with.transport() == "tcp" ? bytes{with.local} : bytes{};
  with.here->send(peer, 7, message, with.done, context.data()).value();
  expect_each_lost_once(with, context, "never opened");
}

ODEON_NETWORK_CONTRACT(the_reach_timeout_spares_a_peer_that_only_does_not_poll) {
  borrower with{0, duration::max(), kind};
  endpoint_options hasty = with.options();
  hasty.reach_timeout = milliseconds{200};
  with.here = &with.open(hasty);
  const auto deaf = endpoint::open(with.options()).value();
  const bytes message = with.transport() == "tcp" ? bytes{with.local} : bytes{};
  with.here->send(with.here->add_peer(deaf->address()).value(), 7, message, with.done).value();
  with.idle_for(milliseconds{1500});
  BOOST_TEST(with.done.empty());
  with.drive_until([&] {
    deaf->progress();
    return !with.done.empty();
  });
  with.done.pop()->status.value();
}

BOOST_AUTO_TEST_CASE(endless_patience_leaves_it_to_the_program_on_ofi) {
  borrower with{1, duration::max()};
  with.here->subscribe(7, with.done);
  with.lenders.front().halt(SIGKILL);
  with.here->post(with.lenders.front().peer, 7, pattern(mib)).value();
  with.idle_for(milliseconds{400});
  BOOST_TEST((with.done.empty() && !with.here->is_flushed()));
  with.here->drop(with.lenders.front().peer, "it is dead");
  BOOST_TEST(with.here->is_flushed());
}

ODEON_NETWORK_CONTRACT(a_peer_that_does_not_poll_outlasts_the_patience) {
  // The second fills the provider's queue with injections.
  for (const auto& [count, size] :
       {std::pair<int, std::size_t>{1, 8}, {3000, 8}, {1, beyond_any_ring}}) {
    borrower with{1, milliseconds{100}, kind};
    lender& busy = with.lenders.front();
    busy.halt(SIGSTOP);
    for (int i = 0; i < count; ++i) with.here->post(busy.peer, 7, pattern(size)).value();
    with.idle_for(milliseconds{400});
    busy.resume();
    std::uint64_t before = 0;
    with.here
        ->update(busy.peer, busy.key, 0, {atomic_type::uint64, atomic_action::add, 1}, before,
                 with.done, nullptr)
        .value();
    with.await(with.done).status.value();
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
