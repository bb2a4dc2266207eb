// Servers and clients as real processes, on loopback.

#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <list>
#include <odeon/fabric/endpoint.hpp>
#include <odeon/qos/detail/protocols/admission.hpp>
#include <sstream>

#include "jobs/jobs.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using namespace std::chrono_literals;

/// Nothing here is a test of time, and the machine may be busy.
words with(const words& variables) {
  return words{"env",
               "ODEON_LISTEN=127.0.0.1:0",
               "ODEON_CONNECT_TIMEOUT=60s",
               "ODEON_DRAIN_TIMEOUT=50s",
               "ODEON_WORKERS=1",
               "ODEON_BIND=false"} +
         variables;
}

struct live_server {
  explicit live_server(const words& variables = {}, int ranks = 1)
      : job{with(variables) + odeon_run(ranks) + words{probe_path("service_probe")}, {}, 9min} {
    for (const std::string& line : job.await_lines(static_cast<std::size_t>(ranks))) {
      int rank = 0;
      std::istringstream{line} >> rank >> pids.emplace_back() >> address;
    }
  }

  [[nodiscard]] words client(const words& command, const words& variables = {}) const {
    return with(variables) + words{probe_path("client_probe"), address} + command;
  }

  outcome stop(const words& variables = {}) {
    check_ending(run(client({"stop"}, variables)), 0, "");
    const outcome ended = job.finish();
    BOOST_TEST(ended.status == 0, ended);
    return ended;
  }

  process job;
  std::vector<pid_t> pids;
  std::string address;
};

/// Gives the variable that names it.
std::string write_key(const scratch_folder& folder, const char* name, char digit,
                      mode_t mode = 0600) {
  const std::string path = folder.write(name, std::string(64, digit) + "\r\n");
  ::chmod(path.c_str(), mode);
  return "ODEON_KEY_FILE=" + path;
}

/// It may still read the build's programs, wherever they lie.
words as_other_user() {
  return {"setpriv",
          "--reuid=12345",
          "--regid=12345",
          "--clear-groups",
          "--inh-caps=+dac_read_search",
          "--ambient-caps=+dac_read_search"};
}

boost::test_tools::assertion_result other_users(boost::unit_test::test_unit_id) {
  const outcome tried = run(words{"env"} + as_other_user() + words{"true"});
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "no process of another user can be started here: " << tried.err;
  return possible;
}

bool has_ipv6() {
  const auto end = fabric::endpoint::open({.transports = {"tcp"}, .interface = {}}).value();
  const result<std::string> bound = end->listen("[::1]:0");
  if (!bound) BOOST_TEST_MESSAGE("IPv6 is skipped: " << bound.error().what());
  return static_cast<bool>(bound);
}

/// One connection, on which the test writes the steps of an admission itself.
class bare_client {
 public:
  explicit bare_client(const std::string& address) : peer_{end_->dial(address).value()} {
    end_->subscribe(admission_tag, arrivals_);
  }

  /// Gives the answer, or nothing if the server only hangs up.
  qos::detail::frame_bytes exchange(fabric::bytes frame) {
    end_->post(peer_, admission_tag, frame).value();
    for (const time_point limit = real_clock{}.now() + 1min; arrivals_.empty();) {
      BOOST_REQUIRE((real_clock{}.now() < limit));
      if (!end_->progress()) end_->wait(1s);
    }
    const fabric::completion answer = *arrivals_.pop();
    return {answer.data.view().begin(), answer.data.view().end()};
  }

  std::string refusal_of(fabric::bytes frame) {
    return qos::detail::read_farewell(exchange(frame)).value_or(error{{}, "no refusal"}).what();
  }

 private:
  static constexpr fabric::tag admission_tag = 0x6f64'656f'6e00'0005;

  fabric::completion_queue arrivals_;
  std::unique_ptr<fabric::endpoint> end_ =
      fabric::endpoint::open({.transports = {"tcp"}, .interface = {}}).value();
  fabric::peer_id peer_;
};

struct footprint_of_server {
  /// Once it has that many other clients.
  footprint_of_server(const live_server& server, int clients) {
    const outcome seen = run(server.client({"measure", std::to_string(clients)}));
    BOOST_REQUIRE_MESSAGE(seen.status == 0, seen);
    std::istringstream{seen.out} >> heap >> descriptors;
  }

  long heap = 0;
  long descriptors = 0;
};

/// 200 clients at once, which are killed in mid-request, and then that many that leave in order.
void come_and_go(const live_server& server, int orderly) {
  std::list<process> crowd;
  for (const char* transport : {"auto", "ofi:tcp", "auto", "ofi:tcp"})
    crowd.emplace_back(
        server.client({"loiter", "50"}, {std::string{"ODEON_TRANSPORT="} + transport}), "", 5min);
  for (process& each : crowd) each.await_lines(1);
  BOOST_TEST(footprint_of_server(server, 200).descriptors > 200);
  for (process& each : crowd) ::kill(each.pid(), SIGKILL);
  for (process& each : crowd) BOOST_TEST(each.finish().status == 128 + SIGKILL);
  for (const char* transport : {"auto", "ofi:tcp"}) {
    process churn{server.client({"churn", std::to_string(orderly / 2)},
                                {std::string{"ODEON_TRANSPORT="} + transport}),
                  "", 5min};
    check_ending(churn.finish(), 0, "");
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(service_processes)

BOOST_DATA_TEST_CASE(another_program_is_served_on_the_best_transport, data::make({1, 2}), ranks) {
  live_server server{{}, ranks};
  check_lines(run(server.client({"talk"})), {"4 pears on shm"});
  check_lines(run(server.client({"talk"}, {"ODEON_TRANSPORT=ofi:tcp"})), {"4 pears on tcp"});
  BOOST_TEST(contains(server.stop().err, " info rank 0: listening at " + server.address + "\n"));
}

BOOST_DATA_TEST_CASE(a_client_outlives_its_server, data::make({"auto", "ofi:tcp"}), transport) {
  live_server first;
  process client{first.client({"outlive"}, {std::string{"ODEON_TRANSPORT="} + transport})};
  client.await_lines(1);
  ::kill(first.pids[0], SIGKILL);
  first.job.finish();
  live_server second{{"ODEON_LISTEN=" + first.address}};
  check_lines(client.finish(), {"new job", "ready"});
  second.stop();
}

BOOST_AUTO_TEST_CASE(the_next_rank_takes_the_port_over) {
  live_server server{{"ODEON_ON_FAILURE=continue"}, 3};
  process client{server.client({"outlive"})};
  client.await_lines(1);
  ::kill(server.pids[0], SIGKILL);
  check_lines(client.finish(), {"ready", "same job"});
  BOOST_TEST(contains(server.stop().err, "rank 1: listening at " + server.address));
}

BOOST_AUTO_TEST_CASE(a_client_that_exits_waits_until_a_busy_server_has_its_messages) {
  live_server server;
  check_ending(run(server.client({"leave"}, {"ODEON_TRANSPORT=ofi:tcp"})), 0, "");
  check_lines(run(server.client({"count"})), {"180"});
  server.stop();
}

BOOST_AUTO_TEST_CASE(a_client_whose_last_messages_were_not_taken_fails) {
  live_server server;
  check_failure(
      run(server.client({"leave"}, {"ODEON_TRANSPORT=ofi:tcp", "ODEON_DRAIN_TIMEOUT=0s"})),
      "has not taken the last messages");
  server.stop();
}

BOOST_AUTO_TEST_CASE(a_wrong_last_message_fails_its_client) {
  live_server server{{}, 2};
  check_failure(run(server.client({"wrong"})), "has no handler for the message (double)");
  server.stop();
}

BOOST_DATA_TEST_CASE(a_stopped_server_fails_its_clients_requests, data::make({"auto", "ofi:tcp"}),
                     transport) {
  live_server server;
  process client{server.client(
      {"wait"}, {std::string{"ODEON_TRANSPORT="} + transport, "ODEON_FAILURE_TIMEOUT=1s"})};
  client.await_lines(1);
  ::kill(server.pids[0], SIGSTOP);
  const outcome ended = client.finish();
  ::kill(server.pids[0], SIGCONT);
  BOOST_TEST((ended.status == 1 &&
              contains(ended.err, "lost the server at " + server.address +
                                      ": it has been silent for failure_timeout (1s)")),
             ended);
  server.stop();
}

BOOST_DATA_TEST_CASE(a_server_in_a_long_handler_is_not_taken_for_dead,
                     data::make({"auto", "ofi:tcp"}), transport) {
  live_server server;
  check_ending(run(server.client({"busy"}, {std::string{"ODEON_TRANSPORT="} + transport,
                                            "ODEON_FAILURE_TIMEOUT=800ms"})),
               0, "");
  server.stop();
}

BOOST_AUTO_TEST_CASE(a_drain_waits_until_a_busy_client_has_its_answers) {
  live_server server;
  check_lines(run(server.client({"dawdle", "10"})), {"all"});
  const outcome ended = server.job.finish();
  BOOST_TEST((ended.status == 0 && !contains(ended.err, "warning")), ended);
}

BOOST_AUTO_TEST_CASE(a_slow_client_with_a_channel_is_cut_off_and_no_more) {
  live_server server;
  check_lines(run(server.client({"dawdle", "200"}, {"ODEON_TRANSPORT=ofi:tcp"})), {"some"});
  BOOST_TEST(contains(server.stop().err, "the client is too slow"));
}

BOOST_AUTO_TEST_CASE(bad_addresses_are_named) {
  const live_server server;
  check_failure(run(with({"ODEON_LISTEN=" + server.address}) + words{probe_path("service_probe")}),
                "in use");
  check_failure(run(with({"ODEON_LISTEN=127.0.0.1"}) + words{probe_path("service_probe")}), "port");
  check_failure(run(with({}) + words{probe_path("client_probe"), "127.0.0.1:99999", "talk"}),
                "port");
}

BOOST_AUTO_TEST_CASE(a_line_of_the_log_stays_one_line) {
  const std::string text = "a\"b\nc\xff {}";
  live_server plain;
  check_ending(run(plain.client({"log", text})), 0, "");
  BOOST_TEST(contains(plain.stop().err, R"(Z info rank 0 peer 7: "a\"b\nc\xff {}")"));

  live_server json{{"ODEON_LOG_FORMAT=json", "ODEON_LOG_LEVEL=debug"}};
  check_ending(run(json.client({"log", text})), 0, "");
  const outcome read =
      run({"/usr/bin/python3", "-c",
           "import json, sys\n"
           "for line in map(json.loads, sys.stdin):\n"
           "  print(line['level'], line['rank'], line['peer'], ascii(line['text']))"},
          json.stop().err);
  BOOST_TEST(contains(read.out, R"(info 0 7 'a"b\nc\ufffd {}')"), read);
  BOOST_TEST(contains(read.out, "debug 0 10000000 'the client at 127.0.0.1:"), read);

  live_server quiet{{"ODEON_LOG_LEVEL=warning"}};
  BOOST_TEST(quiet.stop().err == "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(service_keys)

BOOST_AUTO_TEST_CASE(any_address_but_loopback_needs_a_key) {
  // It is refused before anything is bound.
  for (const char* address : {"ODEON_LISTEN=0.0.0.0:0", "ODEON_LISTEN=[::]:0"})
    check_failure(run(with({address}) + words{probe_path("service_probe")}),
                  "needs the setting key_file");
}

BOOST_AUTO_TEST_CASE(with_no_key_both_ends_must_be_one_user,
                     *boost::unit_test::precondition(other_users)) {
  for (const std::string host : {"127.0.0.1", "127.0.0.2", "[::1]"}) {
    if (host == "[::1]" && !has_ipv6()) continue;
    live_server server{{"ODEON_LISTEN=" + host + ":0"}};
    const std::string_view refusal = "the client must run as the same user: it runs as user 12345";
    for (const std::string transport : {"auto", "ofi:tcp"})
      check_failure(
          run(as_other_user() + server.client({"stop"}, {"ODEON_TRANSPORT=" + transport})),
          refusal);
    check_failure(run(as_other_user() + words{program_path("odeon-status"), server.address}),
                  refusal);
    check_lines(run(server.client({"talk"})), {"4 pears on shm"});
    BOOST_TEST(contains(server.stop().err, refusal));
  }
}

BOOST_AUTO_TEST_CASE(a_client_with_no_key_tells_another_users_server_nothing,
                     *boost::unit_test::precondition(other_users)) {
  // It admits anybody, as far as the challenge, and prints how the client goes on.
  const std::string impostor = R"(
import socket, struct
door = socket.create_server(('127.0.0.1', 0))
print('127.0.0.1:%d' % door.getsockname()[1], flush=True)
line = door.accept()[0].makefile('rwb')
preamble = line.read(8)
def hear():
  tag, size = struct.unpack('<QQ', line.read(16))
  return tag, line.read(size)
line.write(preamble + struct.pack('<QQB32x', hear()[0], 33, 17))
line.flush()
print('step', hear()[1][0]))";
  process server{as_other_user() + words{"/usr/bin/python3", "-c", impostor}};
  const std::string address = server.await_lines(1).at(0);
  check_failure(run(with({}) + words{probe_path("client_probe"), address, "talk"}),
                "the server must run as the same user: it runs as user 12345");
  // A farewell, and no proof.
  check_lines(server.finish(), {address, "step 2"});
}

BOOST_AUTO_TEST_CASE(a_key_admits_another_user, *boost::unit_test::precondition(other_users)) {
  const scratch_folder folder;
  const words key{write_key(folder, "key", 'a')};
  live_server server{key};
  check_lines(run(as_other_user() + server.client({"talk"}, key)), {"4 pears on tcp"});
  server.stop(key);
}

BOOST_AUTO_TEST_CASE(only_the_same_key_admits) {
  const scratch_folder folder;
  const words right{write_key(folder, "right", 'a')};
  live_server server{right};
  check_lines(run(server.client({"talk"}, right)), {"4 pears on shm"});
  check_failure(run(server.client({"talk"})), "the client has no key_file");
  check_failure(run(server.client({"talk"}, {write_key(folder, "wrong", 'b')})),
                "key is not the server's");
  const std::string log = server.stop(right).err;
  BOOST_TEST(contains(log, " warning rank 0: refused the client at 127.0.0.1:"), log);

  live_server open;
  check_failure(run(open.client({"talk"}, right)), "the server has no key_file");
}

BOOST_AUTO_TEST_CASE(a_bad_key_file_is_named) {
  const scratch_folder folder;
  const auto serve = [](const std::string& variable) {
    return run(with({variable}) + words{probe_path("service_probe")});
  };
  check_failure(serve(write_key(folder, "open", 'a', 0644)), "open to all users, with mode 0644");
  check_failure(serve(write_key(folder, "words", 'z')), "64 hexadecimal digits");
  check_failure(serve("ODEON_KEY_FILE=" + (folder.path() / "none").string()), "No such file");
  check_failure(serve("ODEON_KEY_FILE=" + folder.path().string()), "Is a directory");
}

BOOST_AUTO_TEST_CASE(garbage_a_replay_and_another_version_are_refused) {
  const scratch_folder folder;
  const words variables{write_key(folder, "key", 'a')};
  live_server server{variables};
  qos::detail::applicant honest{qos::detail::key_from_text(std::string(64, 'a')), {}};
  bare_client first{server.address};
  const qos::detail::frame_bytes proof = honest.prove(first.exchange(honest.knock()), {}).value();
  BOOST_TEST(static_cast<bool>(honest.read_welcome(first.exchange(proof))));

  bare_client replay{server.address};
  replay.exchange(honest.knock());
  BOOST_TEST(replay.refusal_of(proof) == "the client's key is not the server's");
  BOOST_TEST(bare_client{server.address}.refusal_of(honest.knock(2)) ==
             "the client speaks protocol version 2, and the server 1");
  BOOST_TEST(bare_client{server.address}.refusal_of(proof) == "it is no Odeon client");
  BOOST_TEST(bare_client{server.address}.exchange(std::vector<std::byte>(100'000)).empty());

  const std::string port = server.address.substr(server.address.find(':') + 1);
  // It ends when the server hangs up.
  run({"bash", "-c",
       R"(exec 3<>"/dev/tcp/127.0.0.1/$0"; printf 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n' >&3; cat <&3)",
       port});
  check_lines(run(server.client({"talk"}, variables)), {"4 pears on shm"});
  const std::string log = server.stop(variables).err;
  BOOST_TEST(std::ranges::count_if(
                 sorted_lines(log),
                 [](const auto& line) { return contains(line, "refused the client"); }) == 5,
             log);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(service_churn)

BOOST_AUTO_TEST_CASE(five_thousand_connections_leave_nothing_behind) {
  live_server server{{"ODEON_WORKERS=3"}};
  const footprint_of_server first{server, 0};
  if (first.heap == 0) BOOST_TEST_MESSAGE("a sanitizer has the heap, so it finds the leaks itself");
  // Pools keep buffers for the busiest moment so far, so the heap may grow in any round. A leak of
  // one block for each client that was killed would show in all of them.
  constexpr long smallest_leak = 200L * 32;
  long least_growth = smallest_leak;
  long heap = first.heap;
  for (int round = 0; round < 5 || (round < 30 && least_growth >= smallest_leak / 2); ++round) {
    come_and_go(server, 800);
    const footprint_of_server now{server, 0};
    BOOST_TEST(now.descriptors == first.descriptors);
    least_growth = std::min(least_growth, now.heap - heap);
    heap = now.heap;
  }
  BOOST_TEST(least_growth < smallest_leak / 2);
  BOOST_TEST(heap - first.heap < 32 << 20);
  server.stop();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
