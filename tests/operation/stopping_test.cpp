// A service under its manager: signals, readiness and the log.

#include <sys/socket.h>
#include <sys/un.h>

#include <nlohmann/json.hpp>

#include "odeon/fabric/detail/base/posix.hpp"
#include "service.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

words quick_limits() {
  return {"env", "ODEON_DRAIN_TIMEOUT=0s", "ODEON_EXIT_GRACE=100ms"};
}

/// Stands in for systemd. A name that starts with @ is abstract.
class notify_socket {
 public:
  explicit notify_socket(const std::string& name) : name_{name} {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    name.copy(address.sun_path, sizeof address.sun_path - 1);
    if (name[0] == '@') address.sun_path[0] = '\0';
    const auto size = static_cast<socklen_t>(sizeof address.sun_family + name.size());
    BOOST_TEST_REQUIRE(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  }

  [[nodiscard]] words environment() const { return {"env", "NOTIFY_SOCKET=" + name_}; }

  /// What has come since the last call, each with a semicolon.
  [[nodiscard]] std::string take() const {
    std::string all;
    std::array<char, 256> text{};
    for (ssize_t size = 0; (size = ::recv(socket_.get(), text.data(), text.size(), 0)) >= 0;)
      all.append(text.data(), static_cast<std::size_t>(size)).append(";");
    return all;
  }

 private:
  std::string name_;
  detail::unique_fd socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
};

/// Throws for a line that is neither the probe's own nor JSON.
std::vector<nlohmann::json> json_log(const outcome& ended) {
  std::vector<nlohmann::json> lines;
  for (const std::string& line : sorted_lines(ended.out))
    if (!line.starts_with("serving ") && line != "drained")
      lines.push_back(nlohmann::json::parse(line));
  return lines;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sigterm)

BOOST_AUTO_TEST_CASE(a_lone_rank_drains) {
  service job{{}};
  job.await_rank(0);
  check_drained(job.stop(), 1);
}

BOOST_AUTO_TEST_CASE(odeon_run_waits_for_what_was_accepted) {
  service job{odeon_run(3)};
  process client{{probe_path("operation_probe"), "ask_slowly", job.address()}};
  job.await_text("accepted");
  check_drained(job.stop(), 3);
  check_lines(client.finish(), {"answered"});
}

BOOST_DATA_TEST_CASE(it_may_reach_one_rank_or_every_process, data::make({"abort", "continue"}),
                     on_failure) {
  for (const bool to_all : {false, true}) {
    service job{odeon_run(3) + words{"--on-failure", on_failure}};
    const pid_t last = job.await_rank(2);
    ::kill(to_all ? -job.pid() : last, SIGTERM);
    check_drained(job.finish(), 3);
  }
}

BOOST_AUTO_TEST_CASE(a_rank_may_be_a_script_whose_status_counts) {
  service job{odeon_run(2) + words{"sh", "-c", R"("$@" && exit 7)", "sh"}};
  job.await_rank(0);
  const outcome ended = job.stop();
  BOOST_TEST((ended.status == 7 && contains(ended.out, "drained")), ended);
}

BOOST_AUTO_TEST_CASE(a_rank_under_mpirun_drains_the_job) {
  service job{mpirun(2)};
  ::kill(job.await_rank(1), SIGTERM);
  check_drained(job.finish(), 2);
}

BOOST_AUTO_TEST_CASE(a_second_one_changes_nothing_but_sigint_ends_the_job) {
  service job{odeon_run(1) + words{"--drain-timeout", "5min"}, "linger"};
  job.await_rank(0);
  ::kill(job.pid(), SIGTERM);
  job.await_text("drained");
  ::kill(-job.pid(), SIGTERM);
  ::kill(job.pid(), SIGINT);
  const outcome ended = job.finish();
  BOOST_TEST((ended.status == 130 && contains(ended.out, "stopped by SIGINT")), ended);
}

BOOST_AUTO_TEST_CASE(a_program_that_stays_on_is_ended) {
  service job{quick_limits(), "linger"};
  job.await_rank(0);
  const outcome ended = job.stop();
  BOOST_TEST((ended.status == 1 && contains(ended.out, "still running 100ms after SIGTERM")),
             ended);
}

BOOST_AUTO_TEST_CASE(a_rank_that_cannot_act_is_ended) {
  service job{quick_limits() + odeon_run(1)};
  ::kill(job.await_rank(0), SIGSTOP);
  const outcome ended = job.stop();
  BOOST_TEST((ended.status == 143 && contains(ended.out, "did not end within drain_timeout")),
             ended);
}

BOOST_AUTO_TEST_CASE(the_old_action_comes_back_unless_it_would_kill_a_drained_rank) {
  BOOST_TEST(run({probe_path("operation_probe"), "open", "raise"}).status == 143);
  BOOST_TEST(run({probe_path("operation_probe"), "stop_itself", "handle_and_raise"}).status == 42);
  BOOST_TEST(run({probe_path("operation_probe"), "stop_itself", "raise"}).status == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(readiness)

BOOST_AUTO_TEST_CASE(a_job_says_each_state_once) {
  const scratch_folder folder;
  const std::string path = folder.path() / "notify";
  for (const std::string& name : {path, '@' + path}) {
    const notify_socket manager{name};
    service job{manager.environment() + odeon_run(3)};
    for (const int rank : {0, 1, 2}) job.await_rank(rank);
    BOOST_TEST(manager.take() == "READY=1;");
    check_drained(job.stop(), 3);
    BOOST_TEST(manager.take() == "STOPPING=1;");
  }
}

BOOST_AUTO_TEST_CASE(a_survivor_speaks_for_rank_0) {
  const scratch_folder folder;
  const notify_socket manager{folder.path() / "notify"};
  service job{manager.environment() + odeon_run(3) + words{"--on-failure", "continue"}};
  for (const int rank : {1, 2}) job.await_rank(rank);
  ::kill(job.await_rank(0), SIGKILL);
  job.await_text("the job goes on");
  check_drained(job.stop(), 2);
  BOOST_TEST(manager.take() == "READY=1;STOPPING=1;");
}

BOOST_AUTO_TEST_CASE(a_socket_that_is_gone_is_only_a_warning) {
  const scratch_folder folder;
  service job{{"env", "NOTIFY_SOCKET=" + (folder.path() / "gone").native()}};
  job.await_text("warning rank 0: cannot send READY=1 to NOTIFY_SOCKET");
  check_drained(job.stop(), 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(logs)

BOOST_AUTO_TEST_CASE(a_lost_rank_is_the_peer_and_every_line_is_json) {
  service job{odeon_run(3) + words{"--on-failure", "continue", "--log-format", "json"}};
  for (const int rank : {0, 1}) job.await_rank(rank);
  ::kill(job.await_rank(2), SIGKILL);
  const std::string rest = job.await_text(R"("level":"warning","rank":0,"peer":2,)");
  BOOST_TEST(contains(rest, "the job goes on"));
  const outcome ended = job.stop();
  check_drained(ended, 2);
  const auto is_the_death = [](const nlohmann::json& line) {
    return line["level"] == "error" && line["rank"] == 2 &&
           line["text"] == "killed by SIGKILL (Killed)";
  };
  BOOST_TEST(std::ranges::count_if(json_log(ended), is_the_death) == 1, ended);
}

BOOST_AUTO_TEST_CASE(the_line_that_ends_a_job_is_json_too) {
  for (const words& launcher : {words{}, odeon_run(2)}) {
    service job{words{"env", "ODEON_LOG_FORMAT=json", "ODEON_LOG_LEVEL=error"} + launcher,
                "deadlock"};
    const std::vector<nlohmann::json> lines = json_log(job.finish());
    BOOST_TEST_REQUIRE(lines.size() == 1U);
    BOOST_TEST(lines[0]["text"].get<std::string>().starts_with("deadlock: "));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
