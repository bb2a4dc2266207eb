// Jobs under limits, signals and firewalls.

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <regex>
#include <thread>

#include "faults/lossy.hpp"
#include "jobs.hpp"
#include "support/file_contents.hpp"

namespace odeon::test {
namespace {

words with_ulimit(const std::string& options) {
  return in_shell("ulimit " + options + R"( && exec "$@")");
}

boost::test_tools::assertion_result high_hard_limit(boost::unit_test::test_unit_id) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  boost::test_tools::assertion_result enough{limit.rlim_max >= 2048};
  enough.message() << "it needs ulimit -Hn to allow 2048";
  return enough;
}

boost::test_tools::assertion_result no_sanitizer(boost::unit_test::test_unit_id) {
  boost::test_tools::assertion_result plain{true};
#if defined(ODEON_SANITIZED)
  plain = false;
#endif
  plain.message() << "UBSan needs a free descriptor to check a virtual call";
  return plain;
}

/// Each prints its number and its id, then a line for each signal. SIGUSR2 ends it.
words signal_counters() {
  return {probe_path("bootstrap_probe"), "signals"};
}

/// Waits until the process is stopped, or until it is not.
bool comes_to_be(pid_t pid, bool is_stopped) {
  for (int tries = 0; tries < 3000; ++tries) {
    if (contains(file_contents(fmt::format("/proc/{}/stat", pid)), ") T ") == is_stopped)
      return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return false;
}

/// A job in a network of its own. `script` has it as `"$@"`, and sets the firewall
/// with `block PROTOCOL ACTION`.
outcome behind_firewall(const std::string& script, const char* transport, const words& program) {
  const std::string prelude = R"(PATH=$PATH:/usr/sbin:/sbin; ip link set lo up
    block() {
      nft "add table ip wall; add chain ip wall in { type filter hook input priority 0; };
        add rule ip wall in ip protocol $1 $2"
    }
  )";
  return run(in_own_network() + in_shell(prelude + script) + odeon_run(2) +
             words{"--transport", transport, "--failure-timeout", "1s"} + program);
}

void check_unreachable(const outcome& ended, const std::string& cause) {
  const std::regex line{R"(odeon: rank \d: lost rank \d: .*TCP to 127\.0\.0\.1:\d+ fails: )" +
                        cause + "\n"};
  BOOST_TEST((ended.status == 1 && std::regex_match(ended.err, line)), ended);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(descriptors)

BOOST_AUTO_TEST_CASE(the_launcher_raises_its_soft_limit_and_gives_ranks_the_old_one,
                     *boost::unit_test::precondition(high_hard_limit)) {
  check_ending(run(with_ulimit("-Sn 1024") + odeon_run(512) + words{"true"}), 0, "");
  check_lines(run(with_ulimit("-Sn 32") + odeon_run(2) + words{"sh", "-c", "ulimit -Sn"}),
              {"32", "32"});
}

BOOST_AUTO_TEST_CASE(a_rank_raises_its_own) {
  const words job = odeon_run(8) + words{probe_path("runtime_probe"), "return"};
  check_ending(run(with_ulimit("-Sn 16") + job), 0, "");
}

BOOST_AUTO_TEST_CASE(a_hard_limit_that_is_too_low_is_named) {
  const outcome ended = run(with_ulimit("-n 256") + odeon_run(200) + words{"echo", "started"});
  check_failure(ended, "a job of 200 ranks needs");
  check_failure(ended, "ulimit -n cannot be raised above 256");
  BOOST_TEST(ended.out.empty());
  check_failure(
      run(odeon_run(2) + with_ulimit("-n 24") + words{probe_path("runtime_probe"), "return"}),
      "ulimit -n cannot be raised above 24");
}

BOOST_AUTO_TEST_CASE(a_rank_that_runs_out_says_so_and_calls_nobody_lost,
                     *boost::unit_test::precondition(no_sanitizer)) {
  const auto run_out = [](const char* mode, const words& settings) {
    outcome ended = run(with_ulimit("-n 128") + odeon_run(6) + settings +
                        words{probe_path("runtime_probe"), mode, "3"});
    check_failure(ended, "odeon: rank 3: cannot open a link to another rank: ");
    check_failure(ended, "ulimit -n");
    return ended;
  };
  for (const char* mode : {"exhausted_caller", "exhausted_callee"}) {
    for (const char* transport : {"shm", "tcp", "ofi:tcp"}) {
      const outcome ended = run_out(mode, {"--transport", transport, "--failure-timeout", "2s"});
      BOOST_TEST(!contains(ended.err, "lost"), ended);
    }
    run_out(mode, {"--on-failure", "continue"});
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(forwarded_signals)

BOOST_AUTO_TEST_CASE(each_rank_gets_one_signal_whether_the_launcher_or_its_group_is_sent_it) {
  process job{odeon_run(2) + signal_counters()};
  job.await_lines(2);
  ::kill(job.pid(), SIGUSR1);
  job.await_lines(4);
  ::kill(-job.pid(), SIGALRM);
  job.await_lines(6);
  ::kill(job.pid(), SIGABRT);
  job.await_lines(8);
  ::kill(job.pid(), SIGUSR2);
  const outcome ended = job.finish();
  check_ending(ended, 0, "");
  const words lines = sorted_lines(ended.out);
  BOOST_TEST(words(lines.begin() + 2, lines.end()) ==
                 (words{"ABRT", "ABRT", "ALRM", "ALRM", "USR1", "USR1", "USR2", "USR2"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(only_the_launcher_has_odeon_run_in_its_command_line) {
  process job{odeon_run(1) + signal_counters()};
  const std::string status = file_contents(fmt::format("/proc/{}/status", await_ranks(job, 1, 0)));
  const pid_t keeper = std::stoi(status.substr(status.find("PPid:") + 5));
  for (const pid_t each : {job.pid(), keeper}) {
    std::string line = file_contents(fmt::format("/proc/{}/cmdline", each));
    std::ranges::replace(line, '\0', ' ');
    BOOST_TEST(contains(line, "odeon run") == (each == job.pid()), line);
  }
  ::kill(job.pid(), SIGUSR2);
  check_ending(job.finish(), 0, "");
}

BOOST_AUTO_TEST_CASE(a_rank_that_does_not_handle_one_dies_of_it) {
  process job{odeon_run(1) + words{probe_path("bootstrap_probe"), "wait"}};
  job.await_lines(1);
  ::kill(job.pid(), SIGUSR1);
  check_ending(job.finish(), 128 + SIGUSR1,
               "odeon: rank 0: killed by SIGUSR1 (User defined signal 1)\n");
}

BOOST_AUTO_TEST_CASE(the_launcher_suspends_and_continues_its_ranks) {
  process job{odeon_run(2) + signal_counters()};
  const std::array all{await_ranks(job, 2, 0), await_ranks(job, 2, 1), job.pid()};
  for (const int signal : {SIGTSTP, SIGCONT}) {
    ::kill(job.pid(), signal);
    for (const pid_t each : all) BOOST_TEST_REQUIRE(comes_to_be(each, signal == SIGTSTP));
  }
  ::kill(job.pid(), SIGUSR2);
  check_ending(job.finish(), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(blocked_network, *boost::unit_test::precondition(nftables))

BOOST_DATA_TEST_CASE(tcp_that_never_passes_is_named_with_its_address_and_cause,
                     data::make({"tcp", "ofi:tcp"}), transport) {
  const words program{probe_path("runtime_probe"), "call"};
  check_unreachable(behind_firewall(R"(block tcp drop; exec "$@")", transport, program),
                    "Connection timed out");
  check_unreachable(behind_firewall(R"(block tcp reject; exec "$@")", transport, program),
                    "Connection refused");
}

BOOST_DATA_TEST_CASE(a_job_that_outlives_losses_names_them_too, data::make({"tcp", "ofi:tcp"}),
                     transport) {
  const outcome ended =
      behind_firewall(R"(block tcp drop; exec "$@")", transport,
                      {"--on-failure", "continue", probe_path("runtime_probe"), "call"});
  check_failure(ended, "TCP to 127.0.0.1:");
  check_failure(ended, "fails: Connection timed out");
}

BOOST_AUTO_TEST_CASE(udp_that_does_not_pass_on_one_host_is_named) {
  check_failure(behind_firewall(R"(block udp drop; exec "$@")", "ofi:udp",
                                {probe_path("runtime_probe"), "call"}),
                "UDP does not pass on lo");
}

BOOST_AUTO_TEST_CASE(udp_that_stops_passing_is_named) {
  const std::string script =
      R"({ "$@"; echo $?; } | { read -r _; read -r _; block udp drop; read -r code; exit $code; })";
  check_failure(behind_firewall(script, "ofi:udp", {probe_path("runtime_probe"), "call"}),
                "it polls and answers pings, but ofi:udp has not reached it");
}

BOOST_DATA_TEST_CASE(tcp_that_stops_passing_is_named, data::make({"tcp", "ofi:tcp"}), transport) {
  const std::string script =
      R"({ "$@"; echo $?; } | { read -r _; read -r _; block tcp drop; read -r code; exit $code; })";
  check_unreachable(behind_firewall(script, transport, {probe_path("runtime_probe"), "call"}),
                    "Connection timed out");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
