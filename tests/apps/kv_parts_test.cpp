// The parts of odeon-kv that send nothing.

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>
#include <set>

#include "placement.hpp"
#include "shard.hpp"

namespace kv {
namespace {

using namespace std::chrono_literals;

constexpr odeon::time_point morning{1h};

batch batch_of(std::uint64_t client, std::uint64_t serial, const std::vector<record>& all) {
  batch made{client, serial, {}};
  for (const record& each : all) append(made.operations, each);
  return made;
}

/// The outcome of one operation of a new client: a value, or a code's name.
std::string ask(shard& copy, const record& operation) {
  static std::uint64_t clients = 1000;
  const std::string outcomes = copy.apply(batch_of(++clients, 1, {operation}), morning);
  std::string_view rest = outcomes;
  const record outcome = take_record(rest);
  if (outcome.what == code::done) return std::string{outcome.value};
  return outcome.what == code::missing ? "missing" : "lost";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kv_parts)

BOOST_AUTO_TEST_CASE(the_table_acts_as_a_map) {
  std::mt19937 dice{7};
  table tested;
  std::map<std::string, std::string> model;
  for (std::size_t step = 0; step < 30'000; ++step) {
    const std::string key = std::to_string(dice() % (step / 40 + 2));
    const auto known = model.find(key);
    BOOST_REQUIRE(known == model.end() ? !tested.find(key) : tested.find(key) == known->second);
    if (dice() % 3 == 0) {
      BOOST_REQUIRE(tested.erase(key) == (model.erase(key) == 1));
    } else {
      tested.put(key, model[key] = std::string(dice() % 3, static_cast<char>(dice())));
    }
  }
  std::vector<std::string> keys = tested.keys();
  std::ranges::sort(keys);
  BOOST_TEST(tested.size() == model.size());
  BOOST_TEST(std::ranges::equal(keys, model, {}, {}, [](const auto& each) { return each.first; }));
}

BOOST_AUTO_TEST_CASE(a_record_that_is_cut_short_is_refused) {
  std::string whole;
  append(whole, {code::put, "key", "value"});
  for (std::size_t size = 0; size < whole.size(); ++size) {
    std::string_view part{whole.data(), size};
    BOOST_CHECK_THROW(take_record(part), odeon::error);
  }
}

BOOST_AUTO_TEST_CASE(a_batch_that_comes_again_or_late_writes_nothing_even_at_the_backup) {
  shard primary{true, true};
  shard backup{true, false};
  ask(primary, {code::put, "a", "old"});
  const batch first = batch_of(1, 1, {{code::del, "a"}, {code::put, "b", "first"}});
  const std::string outcomes = primary.apply(first, morning);
  ask(primary, {code::put, "a", "new"});
  ask(primary, {code::put, "b", "second"});
  backup.take(primary.next_update(), morning);

  for (shard* each : {&primary, &backup}) {
    BOOST_TEST(each->apply(first, morning + 4min) == outcomes);
    each->apply(batch_of(1, 2, {{code::put, "c", ""}}), morning + 6min);
    BOOST_CHECK_THROW(each->apply(first, morning + 6min), odeon::error);
    BOOST_TEST(ask(*each, {code::get, "a"}) == "new");
    BOOST_TEST(ask(*each, {code::get, "b"}) == "second");
  }
}

BOOST_AUTO_TEST_CASE(a_restore_undoes_no_write_and_outlasts_lost_updates) {
  std::mt19937 dice{11};
  const auto some_key = [&] { return std::to_string(dice() % 200); };
  shard primary{true, false};
  for (int key = 0; key < 200; ++key)
    ask(primary, {code::put, std::to_string(key), std::string(40'000, 'x')});
  shard backup{false, false};
  primary.change_backup(true);
  int updates = 0;
  while (backup.held().whole_copies == 0) {
    BOOST_TEST(ask(backup, {code::get, "never put"}) == "lost");
    ask(primary, {code::put, some_key(), std::to_string(updates)});
    ask(primary, {code::del, some_key()});
    update news = primary.next_update();
    ++updates % 3 == 0 ? primary.take_back_update() : backup.take(std::move(news), morning);
  }
  BOOST_TEST(updates > 4);
  for (int key = 0; key <= 200; ++key) {
    const std::string name = std::to_string(key);
    BOOST_TEST((ask(backup, {code::get, name}) == ask(primary, {code::get, name})), name);
  }
}

BOOST_AUTO_TEST_CASE(a_backup_is_on_another_host_whenever_another_lives) {
  for (const std::vector<int>& hosts :
       {std::vector{0, 0, 0, 3, 3, 3}, {0, 1, 0, 1, 0, 1}, {0, 0, 0, 0, 4, 5}, {0, 0, 0, 0, 0, 0}})
    for (int dead = 0; dead < 63; ++dead) {
      std::vector<int> lost;
      std::vector<int> living;
      for (int rank = 0; rank < 6; ++rank)
        ((dead >> rank & 1) != 0 ? lost : living).push_back(rank);
      const auto host_of = [&](int rank) { return hosts.at(static_cast<std::size_t>(rank)); };
      const bool is_one_host =
          std::ranges::count(living, host_of(living[0]), host_of) == std::ssize(living);
      std::set<int> backups;
      for (const int primary : living) {
        const int backup = backup_for(primary, hosts, lost);
        backups.insert(backup);
        std::set<int> confirming{primary, backup < 0 ? primary : backup};
        for (const int each : witnesses_for(primary, backup, 6, lost)) confirming.insert(each);
        BOOST_REQUIRE(std::ranges::includes(living, confirming));
        BOOST_REQUIRE(confirming.size() == (living.size() / 2) + 1);
        BOOST_REQUIRE(living.size() == 1 ? backup == -1 : std::ranges::count(living, backup) == 1);
        BOOST_REQUIRE(is_one_host ? backup != primary : host_of(backup) != host_of(primary));
      }
      // Equal hosts share the second copies evenly.
      BOOST_TEST((dead != 0 || hosts.back() == 5 || backups.size() == 6));
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kv
