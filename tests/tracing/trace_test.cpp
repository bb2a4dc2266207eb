#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "jobs/jobs.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using nlohmann::json;

struct traced_job {
  outcome run(int ranks, const words& options, const words& arguments) const {
    return test::run(odeon_run(ranks) + words{"--trace", path} + options +
                     words{probe_path("traced_probe")} + arguments);
  }

  [[nodiscard]] std::string text() const { return file_contents(path); }

  /// Of a rank's events in that category.
  [[nodiscard]] std::set<std::string> names(int rank, const char* category) const {
    std::set<std::string> found;
    for (const json& each : json::parse(text()))
      if (each["pid"] == rank + 1 && each.value("cat", "") == category) found.insert(each["name"]);
    return found;
  }

  scratch_folder folder;
  std::string path = folder.path() / "job.json";
};

/// In microseconds, which the file rounds to nanoseconds.
constexpr double rounding = 0.002;

/// Each arrow's head has a tail on its sender, no more than `slack` later. Returns their number.
std::size_t check_arrows(const json& events, double slack) {
  std::map<std::string, json> tails;
  for (const json& each : events)
    if (each.contains("flow_out")) BOOST_TEST_REQUIRE(tails.emplace(each["bind_id"], each).second);
  std::size_t arrows = 0;
  for (const json& head : events) {
    // A rank answers for a while after its own trace has ended.
    if (!head.contains("flow_in") || !tails.contains(head["bind_id"])) continue;
    const json& tail = tails.at(head["bind_id"]);
    BOOST_TEST((tail["args"]["bytes"] == head["args"]["bytes"] &&
                tail["pid"] == head["args"]["peer"].get<int>() + 1 &&
                tail["ts"].get<double>() <= head["ts"].get<double>() + slack),
               tail << " to " << head);
    ++arrows;
  }
  return arrows;
}

/// A viewer drops a slice that starts inside another and ends outside it.
void check_nesting(const json& events) {
  std::map<std::pair<int, int>, std::vector<std::pair<double, double>>> threads;
  for (const json& each : events)
    if (each["ph"] == "X")
      threads[{each["pid"], each["tid"]}].emplace_back(each["ts"], -each["dur"].get<double>());
  for (auto& [thread, slices] : threads) {
    std::ranges::sort(slices);
    std::vector<double> ends;
    for (const auto& [start, negated] : slices) {
      while (!ends.empty() && ends.back() <= start + rounding) ends.pop_back();
      BOOST_TEST_REQUIRE((ends.empty() || start - negated <= ends.back() + rounding));
      ends.push_back(start - negated);
    }
  }
}

/// The number that follows a word in a rank's line of statistics.
double figure(const outcome& ended, int rank, const std::string& word) {
  std::smatch found;
  const std::regex pattern{"rank " + std::to_string(rank) + ":.*? " + word + " ([0-9.]+)"};
  BOOST_TEST_REQUIRE(std::regex_search(ended.err, found, pattern), word << " in " << ended);
  return std::stod(found[1]);
}

words with_clock_ahead() {
  return {"unshare", "--time", "--monotonic", "100000", "--fork"};
}

words as_root() {
  return {"unshare", "--user", "--map-root-user"};
}

boost::test_tools::assertion_result has_time_namespaces(boost::unit_test::test_unit_id) {
  const outcome tried = run(words{"env"} + as_root() + with_clock_ahead() + words{"true"});
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "shifting a clock cannot be done here: " << tried.err;
  return possible;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(traces, traced_job)

BOOST_DATA_TEST_CASE(one_file_has_every_ranks_work_and_messages,
                     data::make({"shm", "ofi:tcp", "ofi:udp"}) *
                         data::make({"everything", "embedded"}),
                     transport, command) {
  check_ending(run(3, {"--transport", transport, "--workers", "2"}, {command}), 0, "");
  for (int rank = 0; rank < 3; ++rank) {
    BOOST_TEST(names(rank, "persona").contains("master"));
    BOOST_TEST(names(rank, "actor").contains("an \"odd\"\n\\ actor \uFFFD"));
    BOOST_TEST(names(rank, "task").contains("tasks"));
    BOOST_TEST(names(rank, "stall").contains("waiting for credit"));
  }
  const json events = json::parse(text());
  BOOST_TEST(check_arrows(events, rounding) >= 3 * 2 * 20U);
  check_nesting(events);
}

BOOST_AUTO_TEST_CASE(a_file_shows_its_phases) {
  check_ending(run(2, {}, {"file", folder.path() / "out.h5"}), 0, "");
  const std::set<std::string> phases{"committing", "moving data", "opening", "planning"};
  BOOST_TEST((names(0, "file") == phases && names(1, "file") == phases));
  BOOST_TEST(names(0, "disk").contains("file data"));
  BOOST_TEST(names(0, "disk").contains("file catalog"));
}

BOOST_AUTO_TEST_CASE(nothing_is_lost_when_buffers_fill) {
  check_ending(run(2, {"--scheduler", "dedicated"}, {"calls"}), 0, "");
  const json events = json::parse(text());
  BOOST_TEST(check_arrows(events, rounding) >= 2 * 5000U);
  check_nesting(events);
}

BOOST_AUTO_TEST_CASE(it_stops_at_its_limit_and_says_so) {
  const outcome ended = run(2, {"--trace-limit", "100kB"}, {"calls"});
  BOOST_TEST((ended.status == 0 && contains(ended.err, "its share of trace_limit")), ended);
  BOOST_TEST((text().size() > 90'000 && text().size() < 100'100));
  BOOST_TEST(check_arrows(json::parse(text()), rounding) > 50U);
}

BOOST_AUTO_TEST_CASE(a_trace_that_cannot_be_written_fails_the_job_at_its_end) {
  // One rank has no shared memory, which would count against the limit on files too.
  const words small_files = in_shell(R"(trap '' XFSZ; ulimit -f 8; exec "$@")");
  for (const char* command : {"everything", "embedded"}) {
    const outcome ended = run(1, small_files, {command});
    check_failure(ended, "job.json\" is incomplete: cannot write the trace: File too large");
    BOOST_TEST(ended.status == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_job_leaves_what_led_to_it) {
  check_failure(run(2, {}, {"fail"}), "planned");
  const json events = json::parse(text() + "]");
  BOOST_TEST(std::ranges::any_of(
      events, [](const json& each) { return each["pid"] == 1 && each["name"] == "send"; }));
}

BOOST_AUTO_TEST_CASE(it_replaces_only_an_earlier_trace) {
  check_ending(run(3, {}, {"nothing"}), 0, "");
  check_ending(run(1, {}, {"nothing"}), 0, "");
  BOOST_TEST((names(0, "persona").contains("master") && names(1, "persona").empty()));

  folder.write("job.json", "[1, 2]");
  check_failure(run(2, {}, {"nothing"}), "job.json\", which is not an earlier trace");
  BOOST_TEST(text() == "[1, 2]");
  path = folder.path() / "absent/job.json";
  check_failure(run(2, {}, {"nothing"}), "absent/job.json\": No such file");
}

BOOST_AUTO_TEST_CASE(ranks_must_agree_on_it) {
  check_failure(run(2, {"sh", "-c", R"([ $ODEON_RANK = 0 ] || unset ODEON_TRACE; exec "$@")", "sh"},
                    {"nothing"}),
                "the setting trace is");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(shifted_clocks, traced_job,
                         *boost::unit_test::precondition(has_time_namespaces))

BOOST_AUTO_TEST_CASE(a_rank_whose_clock_is_a_day_ahead_lines_up) {
  std::string script = "[ $ODEON_RANK != 2 ] || exec";
  for (const std::string& word : with_clock_ahead()) script += " " + word;
  check_ending(test::run(as_root() + odeon_run(4) +
                         words{"--trace", path, "sh", "-c", script + R"( "$@"; exec "$@")", "sh",
                               probe_path("traced_probe"), "everything"}),
               0, "");
  // The error is within half of the quickest of many round trips, however busy the machine is.
  constexpr double a_second = 1e6;
  BOOST_TEST(check_arrows(json::parse(text()), a_second) >= 4 * 2 * 20U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(stats)

BOOST_AUTO_TEST_CASE(each_rank_logs_its_work_and_traffic) {
  const outcome ended =
      run(odeon_run(2) + words{"--stats", probe_path("traced_probe"), "everything"});
  BOOST_TEST_REQUIRE((ended.status == 0 && sorted_lines(ended.err).size() == 2), ended);
  for (const int rank : {0, 1}) {
    BOOST_TEST(figure(ended, rank, "busy") >= 0.030);
    BOOST_TEST(figure(ended, rank, "polling") >= 0);
    BOOST_TEST(figure(ended, rank, "sent") > 5 << 20);
    BOOST_TEST(figure(ended, rank, "received") > 5 << 20);
    BOOST_TEST(figure(ended, rank, "stalls") >= 1);
  }
}

BOOST_AUTO_TEST_CASE(a_burst_shows_as_batches) {
  const outcome ended = run(odeon_run(2) + words{"--stats", probe_path("traced_probe"), "burst"});
  BOOST_TEST(figure(ended, 0, "at most") > 10);
  BOOST_TEST(figure(ended, 1, "at most") < 10);
}

BOOST_AUTO_TEST_CASE(a_wait_shows_as_idleness) {
  const outcome ended =
      run(words{"env", "ODEON_STATS=true", "ODEON_WORKERS=2", probe_path("traced_probe"), "rest"});
  BOOST_TEST(figure(ended, 0, "idle") > 0);
  BOOST_TEST(figure(ended, 0, "busy") + figure(ended, 0, "polling") + figure(ended, 0, "idle") >=
             2 * 0.299);
}

BOOST_AUTO_TEST_CASE(it_follows_the_logs_format_and_can_be_switched_off) {
  const words job = words{"env", "ODEON_STATS=true"} + odeon_run(1);
  const outcome ended = run(job + words{"--log-format", "json", "--log-level", "error",
                                        probe_path("traced_probe"), "nothing"});
  BOOST_TEST(json::parse(ended.err)["text"].get<std::string>().starts_with("busy "));
  check_ending(run(job + words{"--stats=false", probe_path("traced_probe"), "nothing"}), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
