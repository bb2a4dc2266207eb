#include "odeon/runtime/detail/launch/settings.hpp"

#include <boost/test/unit_test.hpp>

#include "support/process.hpp"
#include "support/scoped_variable.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using namespace std::chrono_literals;

result<config> with_variable(const std::string& name, const std::string& value) {
  const scoped_variable set{name, value};
  return config::from_environment();
}

result<config> with_file(std::string_view content) {
  const scratch_folder folder;
  return with_variable("ODEON_CONFIG", folder.write("job.toml", content));
}

void check_names(const result<config>& loaded, std::string_view cause) {
  BOOST_TEST_REQUIRE(!loaded, "accepted, instead of naming " << cause);
  BOOST_TEST(contains(loaded.error().what(), cause), loaded.error().what() << " lacks " << cause);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(settings)

BOOST_AUTO_TEST_CASE(sizes_take_units) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"4096", 4096},         {"4096B", 4096},    {"64MiB", 64 << 20},  {"2 KiB", 2048},
      {"1.5GiB", 3ULL << 29}, {"3MB", 3'000'000}, {"1TiB", 1ULL << 40}, {" 8KiB\r", 8192}};
  for (const auto& [text, bytes] : cases)
    BOOST_TEST(with_variable("ODEON_MAX_MESSAGE", text)->max_message == bytes);
}

BOOST_AUTO_TEST_CASE(durations_take_units) {
  const std::vector<std::pair<std::string, duration>> cases{
      {"500ms", 500ms}, {"0.3s", 300ms}, {"2min", 2min}, {"1h", 1h}, {"7us", 7us}, {"0", 0s}};
  for (const auto& [text, time] : cases)
    BOOST_TEST(with_variable("ODEON_EXIT_GRACE", text)->exit_grace.count() == time.count());
}

BOOST_AUTO_TEST_CASE(a_malformed_value_names_its_variable) {
  for (const char* text : {"", "MiB", "-1", "12 parsecs", "nan", "inf", "1e9", "99999999TiB"})
    check_names(with_variable("ODEON_MAX_MESSAGE", text), "ODEON_MAX_MESSAGE: expected a size");
  for (const char* text : {"", "two", "2x", "1.5", "99999999999"})
    check_names(with_variable("ODEON_WORKERS", text), "ODEON_WORKERS: expected");
  check_names(with_variable("ODEON_EXIT_GRACE", "5"), "ODEON_EXIT_GRACE: expected a duration");
  check_names(with_variable("ODEON_BIND", "maybe"), R"(expected true or false, not "maybe")");
}

BOOST_AUTO_TEST_CASE(a_value_out_of_range_names_its_setting) {
  check_names(with_variable("ODEON_WORKERS", "-1"), "workers");
  check_names(with_variable("ODEON_WORKERS", "100000"), "workers");
  check_names(with_variable("ODEON_TRANSPORT", "pigeon"), R"(transport is "pigeon")");
  check_names(with_variable("ODEON_TRANSPORT", "ofi:"), "transport");
  check_names(with_variable("ODEON_SCHEDULER", "eager"), R"(scheduler is "eager")");
  check_names(with_variable("ODEON_GLOBAL_MEMORY", "64"), "global_memory");
  check_names(with_variable("ODEON_SOFT_LIMIT", "64"), "soft_limit");
  check_names(with_variable("ODEON_SOFT_LIMIT", "1GiB"), "at least soft_limit (1GiB)");
  check_names(with_variable("ODEON_MAX_MESSAGE", "0"), "max_message");
  check_names(with_variable("ODEON_EXIT_GRACE", "25h"), "exit_grace");
}

BOOST_AUTO_TEST_CASE(an_unknown_setting_is_named) {
  check_names(with_variable("ODEON_WORKER", "2"), R"("ODEON_WORKER" is not a setting)");
  check_names(with_file("workers = 2\nwrokers = 2\n"), R"(job.toml:2: "wrokers" is not a setting)");
  check_names(with_file("[odeon]\nworkers = 2\n"), R"("odeon" is not a setting)");
}

BOOST_AUTO_TEST_CASE(a_file_may_come_from_windows) {
  const config loaded = *with_file(
      "\xEF\xBB\xBF# mine\r\nworkers = 3\r\n\r\nbind = false\r\nsoft_limit = 65_536\r\n"
      "exit_grace = '250ms'\r\ntransport = \"ofi:tcp\"");
  BOOST_TEST(loaded.workers == 3);
  BOOST_TEST(!loaded.bind);
  BOOST_TEST(loaded.soft_limit == 65536U);
  BOOST_TEST((loaded.exit_grace == 250ms));
  BOOST_TEST(loaded.transport == "ofi:tcp");
  BOOST_TEST(loaded.hard_limit == config{}.hard_limit);
}

BOOST_AUTO_TEST_CASE(the_environment_is_stronger_than_the_file) {
  const scoped_variable workers{"ODEON_WORKERS", "5"};
  const config loaded = *with_file("workers = 3\ninterface = 'ib0'\n");
  BOOST_TEST(loaded.workers == 5);
  BOOST_TEST(loaded.interface == "ib0");
}

BOOST_AUTO_TEST_CASE(no_key_is_deep_enough_to_overflow_the_stack) {
  std::string dotted;
  while (dotted.size() < (32 << 10) - 4) dotted += "a.";
  check_names(with_file(dotted + "a=1\n"), "\"a\" is not a setting");
  check_names(with_file(dotted + "a.a=1\n"), "the limit is 32 KiB");
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_named) {
  const scratch_folder folder;
  check_names(with_variable("ODEON_CONFIG", folder.path() / "absent.toml"), "absent.toml");
  check_names(with_variable("ODEON_CONFIG", folder.path()), "Is a directory");
  check_names(with_file(std::string(2 << 20, '#')), "too large");
  check_names(with_file("\nworkers = = 2\n"), "job.toml:2: ");
  check_names(with_file("workers = [1]\n"), "job.toml:1: workers: expected");
  check_names(with_file("exit_grace = 5\n"), "job.toml:1: exit_grace: expected a duration");
}

BOOST_AUTO_TEST_CASE(what_is_shown_parses_to_the_same) {
  const config odd{7,       "manual",     "ofi:verbs", "ib0",     false,      4097,
                   3 << 20, 5ULL << 30,   9 << 20,     1500us,    "continue", 250ms,
                   3,       12'345,       512,         1'000'000, "[::1]:1",  "a key",
                   9,       5000,         7 << 20,     3s,        2min,       "debug",
                   "json",  "node7:9100", "a trace",   1 << 20,   true,       90s};
  config copy;
  for (const detail::setting& each : detail::all_settings()) {
    BOOST_TEST(each.show(odd) != each.show({}));
    each.assign(copy, each.show(odd), each.name).value();
    BOOST_TEST(each.show(copy) == each.show(odd));
  }
  BOOST_TEST(copy.soft_limit == odd.soft_limit);
  BOOST_TEST(copy.max_message == odd.max_message);
  BOOST_TEST((copy.exit_grace == odd.exit_grace));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
