#include <map>
#include <optional>
#include <random>
#include <set>

#include "fabric/clients_bed.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace odeon::fabric::test {
namespace {

/// The other side of `visitor.cpp`.
class server : public front_bed {
 public:
  using front_bed::front_bed;

  /// Serves one process for that many visits, and kills it during the last.
  void serve(std::size_t visits) {
    const std::size_t goal = answered_ + visits - 1;
    std::optional<odeon::test::process> caller;
    caller.emplace(odeon::test::words{odeon::test::probe_path("fabric_visitor"), transport(),
                                      options().interface, name, std::to_string(visits - 1)},
                   "", std::chrono::minutes{10});
    is_flooded_ = false;
    while (!is_flooded_) take_turn();
    caller.reset();
    while (!partners_.empty()) take_turn();
    BOOST_TEST_REQUIRE(answered_ == goal);
  }

  peer_id highest_number = 0;

 private:
  void take_turn() {
    sleep_until(front, [&] { return !inbox.empty(); });
    std::set<peer_id> gone;
    while (const std::optional<completion> news = inbox.pop()) {
      highest_number = std::max(highest_number, news->peer);
      if (news->kind == event::accepted) {
        partners_[news->peer] = any_peer;
      } else if (news->kind == event::peer_lost) {
        gone.insert({news->peer, partners_.at(news->peer)});
      } else {
        answer(news->peer, news->data.view());
      }
    }
    for (const peer_id peer : gone) {
      front.forget(peer);
      partners_.erase(peer);
    }
  }

  void answer(peer_id from, bytes message) {
    if (partners_.at(from) == any_peer) {
      front.trust(from);
      const peer_id data = transport() == "tcp" ? from : front.add_peer(message).value();
      BOOST_TEST_REQUIRE(front.transport_of(data) == transport());
      partners_[from] = data;
      partners_[data] = from;
      front.post(from, label, front.address()).value();
    } else if (message.size() > mib) {
      is_flooded_ = true;
      // So that the kill finds bytes on their way in both directions.
      static_cast<void>(front.post(from, label, message.first(30 * kib)));
    } else {
      ++answered_;
      front.post(from, label, message).value();
    }
  }

  /// A client's lifeline and the peer for its data, by each other.
  std::map<peer_id, peer_id> partners_;
  std::size_t answered_ = 0;
  bool is_flooded_ = false;
};

void check_that_nothing_stays(const std::string& kind, std::size_t processes, std::size_t visits) {
  server bed{kind};
  // Pools and tables reach their size, and libfabric opens what it keeps.
  const auto idle = open_descriptors();
  for (int round = 0; round < 3; ++round) bed.serve(3);
  const auto settle = [&] { bed.drive_until([&] { return open_descriptors() == idle; }); };
  settle();
  const std::size_t before = heap_bytes();

  for (std::size_t round = 0; round < processes; ++round) bed.serve(visits);
  settle();
  const std::size_t after = heap_bytes();
  BOOST_TEST_MESSAGE(kind << ": the heap went from " << before << " to " << after << " bytes");
  // Less than the smallest allocation for each of 5,000, but room for a few more pooled buffers.
  BOOST_TEST(after < before + 150 * kib);
  BOOST_TEST(bed.highest_number < 64U);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(churn)

BOOST_AUTO_TEST_CASE(five_thousand_clients_leave_nothing_on_tcp) {
  check_that_nothing_stays("tcp", 20, 250);
}

BOOST_AUTO_TEST_CASE(five_thousand_clients_leave_nothing_on_shm) {
  check_that_nothing_stays("shm", 20, 250);
}

BOOST_AUTO_TEST_CASE(a_few_clients_leave_nothing_on_ofi) {
  check_that_nothing_stays(ofi_under_test(), 3, 5);
}

BOOST_AUTO_TEST_CASE(numbers_are_reused_and_the_others_are_still_found) {
  testbed bed{"sim"};
  endpoint& here = bed.open();
  std::mt19937_64 random{bed.seed()};
  std::vector<std::pair<endpoint*, peer_id>> known;
  constexpr std::size_t most = 30;
  for (int step = 0; step < 1000; ++step) {
    if (known.size() == most) {
      std::swap(known[random() % most], known.back());
      here.forget(known.back().second);
      bed.close(*known.back().first);
      known.pop_back();
    }
    endpoint& added = bed.open();
    known.emplace_back(&added, here.add_peer(added.address()).value());
    std::set<peer_id> numbers;
    for (const auto& [other, number] : known) {
      BOOST_TEST_REQUIRE(here.add_peer(other->address()).value() == number);
      numbers.insert(number);
    }
    BOOST_TEST_REQUIRE((numbers.size() == known.size() && *numbers.rbegin() < most));
  }
}

ODEON_REMOTE_CONTRACT(a_forgotten_peer_takes_its_kept_messages_and_its_loss_along) {
  endpoint& heir = ends.open();
  ends.a.post(ends.to_b, 7, pattern(8, 1)).value();
  ends.fence();
  ends.b.drop(ends.to_a, "enough");
  ends.close(ends.a);
  ends.b.forget(ends.to_a);
  const auto [there, back] = ends.join(heir, ends.b);
  BOOST_TEST(back == ends.to_a);
  ends.b.subscribe(7, ends.inbox);
  BOOST_TEST(ends.inbox.empty());
  heir.post(there, 7, pattern(8, 2)).value();
  completion in = ends.next(ends.inbox);
  // The farewell of one that is no longer known may come as the loss of a stranger.
  while (in.peer != back) in = ends.next(ends.inbox);
  BOOST_TEST(is_pattern(in.data.view(), 8, 2));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(long_churn)

BOOST_AUTO_TEST_CASE(five_thousand_clients_leave_nothing_on_libfabric) {
  check_that_nothing_stays(ofi_under_test(), 50, 100);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
