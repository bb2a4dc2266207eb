#include "odeon/qos/detail/protocols/liveness.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <memory>
#include <numeric>
#include <random>

namespace odeon::test {
namespace {

using namespace std::chrono_literals;
using qos::liveness;
using member_set = std::set<liveness::member>;

constexpr duration timeout = 16s;
constexpr duration ping_interval = timeout / liveness::pings_in_a_timeout;

/// Members whose frames arrive at once, unless they are lost.
class ring {
 public:
  struct member final : liveness::actions {
    member(ring& all, liveness::member own, const std::vector<liveness::member>& order)
        : world{all}, machine{own, order, {}, timeout, *this} {}

    void send(liveness::member to, fabric::bytes frame) override {
      ++sent;
      if (world.random_() % 100 >= world.loss_percent)
        world.wire_.emplace_back(to, std::vector<std::byte>{frame.begin(), frame.end()});
    }
    void on_dead(liveness::member who, liveness::evidence, bool has_ended) override {
      BOOST_TEST(dead.insert(who).second);
      if (has_ended) ended.insert(who);
    }
    void on_shut_out(liveness::member) override { is_shut_out = true; }

    ring& world;
    liveness machine;
    member_set dead;
    member_set ended;
    std::size_t sent = 0;
    bool runs = true;
    bool hears = true;
    bool is_shut_out = false;
  };

  explicit ring(std::size_t size, std::uint64_t seed = 0) : random_{seed} {
    std::vector<liveness::member> order(size);
    std::iota(order.begin(), order.end(), 0);
    for (const liveness::member own : order) members.emplace_back(*this, own, order);
  }

  void pass(duration time) {
    deliver();
    for (const time_point end = now_ + time; now_ < end; now_ += ping_interval) {
      for (member& each : members)
        if (each.runs) each.machine.tick(now_);
      deliver();
    }
  }

  /// Those that run and are not shut out know exactly these to be dead.
  [[nodiscard]] bool all_know(const member_set& dead) const {
    return std::ranges::all_of(members, [&](const member& each) {
      return !each.runs || !each.hears || each.is_shut_out || each.dead == dead;
    });
  }

  std::deque<member> members;
  unsigned loss_percent = 0;

 private:
  void deliver() {
    for (; !wire_.empty(); wire_.pop_front())
      if (member& to = members[wire_.front().first]; to.runs && to.hears)
        to.machine.read(wire_.front().second);
  }

  std::mt19937_64 random_;
  time_point now_{};
  std::deque<std::pair<liveness::member, std::vector<std::byte>>> wire_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(liveness_ring)

BOOST_AUTO_TEST_CASE(a_members_cost_does_not_grow_with_the_job) {
  for (const std::size_t size : {4U, 32U, 512U}) {
    ring job{size};
    job.pass(10 * ping_interval);
    // A ping and a pong for each neighbour.
    for (const ring::member& each : job.members) BOOST_TEST(each.sent == 40U);
  }
}

BOOST_AUTO_TEST_CASE(silence_is_death_after_the_timeout_and_not_before) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    ring job{2 + (seed * 3), seed};
    job.loss_percent = 10;
    job.pass(2 * timeout);
    job.members[1].runs = false;
    job.pass(timeout / 2);
    BOOST_TEST(job.all_know({}));
    job.pass(timeout / 2 + 4 * ping_interval);
    BOOST_TEST(job.all_know({1}));
  }
}

BOOST_AUTO_TEST_CASE(a_closed_connection_is_known_to_all_with_no_tick) {
  ring job{100};
  job.pass(ping_interval);
  job.members[7].runs = false;
  job.members[8].machine.lose(7, true);
  job.pass(0s);
  BOOST_TEST(job.all_know({7}));
}

BOOST_AUTO_TEST_CASE(all_learn_which_of_the_dead_were_seen_to_end) {
  ring job{20};
  job.pass(ping_interval);
  for (const std::size_t each : {3U, 7U, 12U}) job.members[each].runs = false;
  job.members[8].machine.lose(7, true);
  job.members[11].machine.lose(12, false);
  job.pass(2 * timeout);
  BOOST_TEST(job.all_know({3, 7, 12}));
  for (const ring::member& each : job.members)
    BOOST_TEST((!each.runs || each.ended == member_set{7}));
}

BOOST_AUTO_TEST_CASE(a_whole_host_is_found_almost_as_soon_as_one_member) {
  ring job{256};
  job.pass(ping_interval);
  member_set host;
  for (liveness::member each = 64; each < 192; ++each) {
    job.members[each].runs = false;
    host.insert(each);
  }
  job.pass(timeout + timeout / 2);
  BOOST_TEST(job.all_know(host));
}

BOOST_AUTO_TEST_CASE(one_that_comes_back_accuses_nobody_and_is_shut_out) {
  ring job{8};
  job.pass(ping_interval);
  job.members[3].runs = false;
  job.pass(3 * timeout);
  job.members[3].runs = true;
  job.pass(ping_interval);
  BOOST_TEST((job.members[3].is_shut_out && job.members[3].dead.empty()));
  BOOST_TEST(job.all_know({3}));
}

BOOST_AUTO_TEST_CASE(one_that_has_gone_deaf_takes_nobody_with_it) {
  ring job{8};
  job.pass(ping_interval);
  job.members[3].hears = false;
  job.pass(4 * timeout);
  BOOST_TEST(job.all_know({3}));
  BOOST_TEST(std::ranges::none_of(job.members, &ring::member::is_shut_out));
}

BOOST_AUTO_TEST_CASE(of_two_whose_link_has_broken_one_goes) {
  ring job{8};
  job.pass(ping_interval);
  job.members[1].machine.doubt(5);
  job.pass(2 * ping_interval);
  BOOST_TEST(job.members[5].is_shut_out);
  BOOST_TEST(job.all_know({5}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
