#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "service.hpp"
#include "support/paths.hpp"
#include "watching.hpp"

namespace odeon::test {
namespace {

words with_metrics(const std::string& address = "127.0.0.1:0") {
  return {"env", "ODEON_METRICS=" + address};
}

/// Checks the form of each line, and gives the samples by their names and labels.
std::map<std::string, double> scrape(const std::string& address) {
  const page got = fetch(address, "/metrics");
  BOOST_TEST(got.status == 200);
  std::map<std::string, double> samples;
  std::istringstream lines{got.body};
  std::string family = "none yet";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# TYPE ")) family = line.substr(7, line.rfind(' ') - 7);
    if (line.starts_with('#')) continue;
    BOOST_TEST((line.starts_with(family) && contains(line, "{rank=\"")), line);
    const std::size_t space = line.rfind(' ');
    BOOST_TEST(samples.emplace(line.substr(0, space), std::stod(line.substr(space))).second, line);
  }
  return samples;
}

void check_health(const std::string& address, int status, const std::string& word) {
  const page got = fetch(address, "/health");
  BOOST_TEST(got.status == status);
  BOOST_TEST(got.body == word + '\n');
}

}  // namespace

BOOST_AUTO_TEST_SUITE(metrics)

BOOST_AUTO_TEST_CASE(they_follow_a_client) {
  service job{with_metrics() + odeon_run(2)};
  const std::string address = job.metrics_address(0);
  job.await_rank(0);
  const auto before = scrape(address);
  BOOST_TEST(before.at(R"(odeon_peers{rank="0",role="client"})") == 0);

  const process client{{probe_path("operation_probe"), "ask_and_stay", job.address()}};
  await([&] { return scrape(address).at(R"(odeon_channels{rank="0"})") == 1; });
  const auto after = scrape(address);
  BOOST_TEST(after.size() == before.size());
  const std::map<std::string, double> wanted{
      {R"(odeon_peers{rank="0",role="client"})", 1},
      {R"(odeon_peers{rank="0",role="rank"})", 1},
      {R"(odeon_clients_accepted_total{rank="0"})", 1},
      {R"(odeon_clients_refused_total{rank="0"})", 0},
      {R"(odeon_client_messages_total{rank="0",direction="in"})", 7},
      {R"(odeon_request_duration_seconds_count{rank="0"})", 7},
      {R"(odeon_request_duration_seconds_bucket{rank="0",le="+Inf"})", 7},
      {R"(odeon_listening{rank="0"})", 1}};
  for (const auto& [name, value] : wanted) BOOST_TEST(after.at(name) == value, name);
  for (const char* name : {R"(odeon_bytes_total{rank="0",direction="in"})",
                           R"(odeon_frames_total{rank="0",direction="out"})",
                           R"(odeon_request_duration_seconds_sum{rank="0"})"})
    BOOST_TEST(after.at(name) > before.at(name), name);
  BOOST_TEST(scrape(job.metrics_address(1)).at(R"(odeon_listening{rank="1"})") == 0);
  check_drained(job.stop(), 2);
}

BOOST_AUTO_TEST_CASE(health_follows_the_life_of_a_service) {
  service job{with_metrics() + words{"ODEON_DRAIN_TIMEOUT=5min"}, "linger"};
  job.await_rank(0);
  check_health(job.metrics_address(0), 200, "serving");
  ::kill(job.pid(), SIGTERM);
  job.await_text("drained");
  check_health(job.metrics_address(0), 503, "draining");

  service stuck{with_metrics() + odeon_run(2), "never_all_listen"};
  await([&] { return fetch(stuck.metrics_address(0), "/health").status != 200; });
  check_health(stuck.metrics_address(0), 503, "starting");
  check_health(stuck.metrics_address(1), 200, "running");
}

BOOST_AUTO_TEST_CASE(nothing_else_is_served) {
  service job{with_metrics(), "idle"};
  const std::string address = job.metrics_address(0);
  BOOST_TEST(fetch(address, "/").status == 404);
  BOOST_TEST(fetch(address, "/metrics/more").status == 404);
  BOOST_TEST(fetch(address, "/metrics", "DELETE").status == 405);
  BOOST_TEST(job.stop().status == 143);
}

BOOST_AUTO_TEST_CASE(a_port_that_cannot_be_had_fails_the_start) {
  service holder{with_metrics(), "idle"};
  const std::string taken = holder.metrics_address(0);
  const words program{probe_path("operation_probe"), "open"};
  const outcome ended = run(with_metrics(taken) + program);
  check_failure(ended, "cannot serve metrics at " + taken);
  check_failure(ended, "Address already in use");
  check_failure(run(with_metrics("9400") + program), "the setting metrics");
}

BOOST_AUTO_TEST_CASE(its_threads_take_no_signal) {
  service job{with_metrics(), "idle"};
  // The thread that answers has named itself by then.
  check_health(job.metrics_address(0), 200, "running");
  int threads = 0;
  for (const auto& each :
       std::filesystem::directory_iterator{fmt::format("/proc/{}/task", job.pid())}) {
    std::string state;
    std::getline(std::ifstream{each.path() / "status"}, state, '\0');
    if (!state.starts_with("Name:\tcivetweb")) continue;
    const auto blocked = std::stoull(state.substr(state.find("SigBlk:") + 7), nullptr, 16);
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
      BOOST_TEST((blocked >> (signal - 1) & 1) == 1U);
    ++threads;
  }
  BOOST_TEST(threads > 0);
}

BOOST_AUTO_TEST_CASE(its_threads_hide_no_deadlock) {
  check_failure(
      run(with_metrics() + odeon_run(2) + words{probe_path("operation_probe"), "deadlock"}),
      "deadlock: every rank waits");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
