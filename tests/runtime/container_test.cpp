#include <map>
#include <numeric>
#include <random>
#include <set>

#include "odeon/containers.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using text_map = dist_map<std::string, std::string>;

/// Small jobs send straight to a key's rank, and the others through one rank of its host.
void in_direct_and_routed_jobs(const rank_body& body) {
  for (const auto& [ranks, ranks_per_host] : {std::pair{1, 1}, {2, 1}, {5, 2}, {19, 4}})
    simulate({.ranks = ranks, .seed = 3, .ranks_per_host = ranks_per_host}, body);
}

void append_text(std::string& value, const std::string& more) {
  value += more;
}

/// Leaves a mark in each of its arguments.
void leave_marks(int key, int& value, dist_map<int, int>& same, const dist_set<int>& seen,
                 dist_bag<int>& met, long& calls) {
  ++value;
  ++calls;
  static_cast<void>(seen.insert(key));
  static_cast<void>(met.insert(key));
  static_cast<void>(same.erase(-key - 1));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(containers)

BOOST_AUTO_TEST_CASE(a_map_agrees_with_a_serial_one_and_keeps_the_order_of_each_sender) {
  in_direct_and_routed_jobs([](runtime& rt) -> task<> {
    const text_map texts{rt};
    std::map<std::string, std::string> model;
    std::vector<std::string> keys(40);
    for (int number = 0; std::string & key : keys)
      key = std::to_string(rt.rank()) + "/" + std::to_string(number++);
    for (int step = 1; step <= 400; ++step) {
      const std::string& key = keys[rt.random() % keys.size()];
      const std::string text = std::to_string(step);
      if (const std::uint64_t choice = rt.random() % 4; choice == 0) {
        model.erase(key);
        co_await texts.erase(key);
      } else if (choice == 1) {
        model[key] = text;
        co_await texts.insert(key, text);
      } else {
        model[key] += text;
        co_await texts.update<append_text>(key, text);
      }
      if (step % 100 != 0) continue;
      const std::vector<std::optional<std::string>> found = co_await texts.find(keys);
      for (std::size_t place = 0; place < keys.size(); ++place)
        BOOST_TEST_REQUIRE(found.at(place).value_or("none") ==
                           (model.contains(keys[place]) ? model[keys[place]] : "none"));
    }
    co_await rt.quiesce();
    const std::size_t all = co_await rt.world().allreduce(model.size(), ops::sum);
    BOOST_TEST(co_await texts.size() == all);
    std::size_t visited = 0;
    const auto visit = [&](const std::string& key, std::string&) {
      BOOST_TEST(texts.rank_of(key) == rt.rank());
      ++visited;
    };
    co_await texts.for_each(visit);
    BOOST_TEST(visited == texts.local_size());
  });
}

BOOST_AUTO_TEST_CASE(an_update_is_given_containers_and_dists_as_those_of_its_rank) {
  in_direct_and_routed_jobs([](runtime& rt) -> task<> {
    dist_map<int, int> counts{rt};
    const dist_set<int> seen{rt};
    dist_bag<int> met{rt};
    dist<long> calls{rt.world(), 0};
    for (int key = 0; key < 30; ++key) co_await counts.insert(-key - 1, 7);
    co_await rt.quiesce();
    for (int key = 0; key < 30; ++key)
      co_await counts.update<leave_marks>(key, counts, seen, met, calls);
    co_await rt.quiesce();
    BOOST_TEST(co_await rt.world().allreduce(*calls, ops::sum) == 30 * rt.size());
    BOOST_TEST(co_await counts.size() == 30U);
    BOOST_TEST(co_await met.size() == 30U * static_cast<unsigned>(rt.size()));
    const std::vector keys{29, 30, 0, -1, 0};
    const std::vector<std::optional<int>> values{rt.size(), {}, rt.size(), {}, rt.size()};
    const std::vector present{true, false, true, false, true};
    BOOST_TEST((co_await counts.find(keys) == values));
    BOOST_TEST((co_await seen.contains(keys) == present));
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_visit_that_waits_for_room_meets_each_entry_once_while_the_map_grows) {
  testing::cluster_options options{.ranks = 18, .ranks_per_host = 6};
  options.settings = small_limits();
  for (const int ranks : {2, 18}) {
    options.ranks = ranks;
    simulate(options, [](runtime& rt) -> task<> {
      constexpr int count = 1500;
      const dist_map<int, std::string> texts{rt};
      const std::string long_text(1000, 'x');
      for (int key = rt.rank(); key < count; key += rt.size()) co_await texts.insert(key, "");
      co_await rt.quiesce();
      std::multiset<int> visited;
      const auto copy = [&](int key, std::string&) -> future<> {
        if (key >= count) return {};
        visited.insert(key);
        return texts.insert(key + count, long_text);
      };
      co_await texts.for_each(copy);
      co_await rt.quiesce();
      BOOST_TEST((std::ranges::adjacent_find(visited) == visited.end()));
      BOOST_TEST(co_await rt.world().allreduce(visited.size(), ops::sum) == std::size_t{count});
      BOOST_TEST(co_await texts.size() == std::size_t{2} * count);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_lookup_of_many_keys_answers_in_their_order) {
  simulate(3, [](runtime& rt) -> task<> {
    const dist_set<std::uint64_t> even{rt};
    std::vector<std::uint64_t> keys(rt.rank() == 0 ? 40'000 : 0);
    std::iota(keys.begin(), keys.end(), 0);
    for (const std::uint64_t key : keys) co_await even.insert(key & ~std::uint64_t{1});
    const std::vector<bool> found = co_await even.contains(keys);
    BOOST_TEST_REQUIRE(found.size() == keys.size());
    for (const std::uint64_t key : keys) BOOST_TEST_REQUIRE(found[key] == (key % 2 == 0));
    co_await rt.quiesce();
    BOOST_TEST((even.local_size() > 6000 && even.local_size() < 7300));
  });
}

BOOST_AUTO_TEST_CASE(a_bag_deals_its_items_evenly_within_its_team) {
  simulate(6, [](runtime& rt) -> task<> {
    const team half = co_await rt.world().split(rt.rank() % 2, -rt.rank());
    const dist_bag<int> items{rt, half};
    for (int item = 0; half.rank() == 1 && item < 30; ++item) co_await items.insert(rt.rank() % 2);
    co_await rt.quiesce();
    int sum = 0;
    const auto add = [&](int& item) { sum += item; };
    co_await items.for_each(add);
    BOOST_TEST(items.local_size() == 10U);
    BOOST_TEST(sum == 10 * (rt.rank() % 2));
    BOOST_TEST(co_await items.size() == 30U);
  });
}

BOOST_AUTO_TEST_CASE(a_rank_has_links_only_to_its_own_host_and_to_one_rank_of_each_other) {
  constexpr int hosts = 8;
  constexpr int on_a_host = 8;
  simulate({.ranks = hosts * on_a_host, .ranks_per_host = on_a_host}, [](runtime& rt) -> task<> {
    const dist_set<int> numbers{rt};
    std::vector<int> keys(500);
    std::iota(keys.begin(), keys.end(), 0);
    co_await rt.quiesce();
    const std::uint64_t before = (co_await statistics_of(rt)).links;
    for (const int key : keys) co_await numbers.insert(key);
    const std::vector<bool> found = co_await numbers.contains(keys);
    BOOST_TEST(std::ranges::count(found, true) == 500);
    co_await rt.quiesce();
    BOOST_TEST((co_await statistics_of(rt)).links - before < std::uint64_t{hosts + on_a_host});
  });
}

BOOST_AUTO_TEST_CASE(an_owner_that_stops_for_long_holds_back_the_senders_of_other_hosts) {
  testing::cluster_options options{.ranks = 18, .ranks_per_host = 6};
  options.settings = small_limits();
  options.settings.failure_timeout = 10min;
  options.mishaps = {{testing::mishap::kind::pause, 7, 1ms},
                     {testing::mishap::kind::resume, 7, 9s}};
  simulate(options, [](runtime& rt) -> task<> {
    const dist_map<int, int> counts{rt};
    const std::string load(1000, 'x');
    const std::vector<int> writers{0, 12};
    int key = 0;
    while (counts.rank_of(key) != 7) ++key;
    co_await rt.sleep(10ms);
    for (int left = std::ranges::count(writers, rt.rank()) != 0 ? 2000 : 0; left > 0; --left)
      co_await counts.update(key, [](int& count, const std::string&) { ++count; }, load);
    co_await rt.quiesce();
    const std::vector keys(1, key);
    BOOST_TEST((co_await counts.find(keys)).at(0).value_or(0) == 4000);
    co_await rt.quiesce();
  });
}

BOOST_AUTO_TEST_CASE(a_hash_that_is_the_same_for_all_keys_is_named) {
  struct constant_hash {
    std::size_t operator()(int /*key*/) const noexcept { return 7; }
  };
  const result<int> ended = try_job({.ranks = 1}, [](runtime& rt) -> task<> {
    const dist_set<int, constant_hash> numbers{rt};
    for (int key = 0; key < 9000; ++key) co_await numbers.insert(key);
    co_await rt.quiesce();
  });
  check_error(ended, errc::misuse, "keys have the same hash");
}

BOOST_AUTO_TEST_CASE(a_lost_rank_fails_the_writes_and_lookups_that_need_it) {
  simulate(surviving(3, {death(2, 1ms)}), [](runtime& rt) -> task<> {
    const dist_set<int> numbers{rt};
    co_await rt.sleep(1min);
    int key = 0;
    while (numbers.rank_of(key) != 2) ++key;
    const std::vector keys(1, key);
    check_error(co_await numbers.insert(key).result(), errc::peer_lost, "rank 2");
    check_error(co_await numbers.contains(keys).result(), errc::peer_lost, "rank 2");
  });
}

BOOST_AUTO_TEST_CASE(a_job_survives_a_write_that_is_passed_on_to_a_lost_rank) {
  testing::cluster_options options = surviving(18, {death(7, 1ms)});
  options.ranks_per_host = 6;
  simulate(options, [](runtime& rt) -> task<> {
    const dist_set<int> numbers{rt};
    co_await rt.sleep(1min);
    std::vector keys(1, 0);
    while (numbers.rank_of(keys[0]) != 7) ++keys[0];
    if (rt.rank() == 0) {
      co_await numbers.insert(keys[0]);
      check_error(co_await numbers.contains(keys).result(), errc::peer_lost, "rank 7");
    }
    co_await rt.sleep(1s);
  });
}

BOOST_AUTO_TEST_CASE(tasks_write_and_only_the_master_visits) {
  simulate(2, [](runtime& rt) -> task<> {
    const dist_set<std::int64_t> numbers{rt};
    const auto write = [&](std::int64_t key) { static_cast<void>(numbers.insert(key)); };
    co_await rt.parallel_for({0, 100}, write);
    co_await rt.quiesce();
    BOOST_TEST(co_await numbers.size() == 100U);
    const auto visit = [&] { return numbers.for_each([](std::int64_t) {}); };
    check_error(co_await rt.fork(visit).result(), errc::misuse,
                "for_each is called only on the master persona");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
