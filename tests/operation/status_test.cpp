// `odeon status` and `odeon keygen`.

#include <netinet/in.h>

#include <nlohmann/json.hpp>

#include "odeon/fabric/detail/base/posix.hpp"
#include "service.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

outcome ask_status(const words& arguments) {
  return run(words{"env", "ODEON_CONNECT_TIMEOUT=30s", program_path("odeon"), "status"} +
             arguments);
}

/// With one space between cells.
std::string squeezed(std::string text) {
  const auto both_blank = [](char left, char right) { return left == ' ' && right == ' '; };
  text.erase(std::ranges::unique(text, both_blank).begin(), text.end());
  return text;
}

std::string new_key(const scratch_folder& folder, const std::string& name) {
  const std::filesystem::path path = folder.path() / name;
  check_lines(run({program_path("odeon"), "keygen", path}), {});
  return path;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(status)

BOOST_AUTO_TEST_CASE(it_shows_ranks_actors_clients_and_channels) {
  service job{odeon_run(2)};
  process client{{probe_path("operation_probe"), "ask_and_stay", job.address()}};
  client.await_lines(1);

  const outcome shown = ask_status({job.address()});
  check_ending(shown, 0, "");
  for (const std::string& part :
       words{"\n 0 serving ", "\n 1 serving ", job.address(), "\n adder 1\n", " shm ", " ack "})
    BOOST_TEST(contains(squeezed(shown.out), part), part << shown);
  BOOST_TEST(contains(shown.out, R"("odd\x1b[2J\n)"), shown);

  const outcome dumped = ask_status({job.address(), "--json"});
  const nlohmann::json all = nlohmann::json::parse(dumped.out);
  BOOST_TEST(all["ranks"].size() == 2U);
  BOOST_TEST((all["ranks"][0]["listens_at"] == job.address()));
  BOOST_TEST((all["ranks"][0]["channels"][0]["type"] == "ack"));
  BOOST_TEST((all["published"][0] == nlohmann::json{{"name", "adder"}, {"rank", 1}}));
  for (const char letter : shown.out + dumped.out)
    BOOST_TEST_REQUIRE((letter == '\n' || (letter >= ' ' && letter <= '~')));
}

BOOST_AUTO_TEST_CASE(it_shows_ranks_that_are_lost_or_silent) {
  service job{odeon_run(4) + words{"--on-failure", "continue", "--failure-timeout", "5min"}};
  for (const int rank : {0, 1, 2}) job.await_rank(rank);
  ::kill(job.await_rank(3), SIGKILL);
  job.await_text("the job goes on");
  ::kill(job.await_rank(2), SIGSTOP);
  const outcome shown = ask_status({job.address()});
  BOOST_TEST(contains(squeezed(shown.out), "\n 2 silent\n 3 lost\n"), shown);
}

BOOST_AUTO_TEST_CASE(it_needs_the_servers_key) {
  const scratch_folder folder;
  const std::string key = new_key(folder, "right");
  service job{{"env", "ODEON_KEY_FILE=" + key}};
  check_ending(ask_status({job.address(), "--key-file", key}), 0, "");
  for (const words& wrong : {words{}, words{"--key-file", new_key(folder, "wrong")}}) {
    const outcome ended = ask_status(words{job.address()} + wrong);
    check_failure(ended, "key");
    BOOST_TEST((ended.status == 1 && ended.out.empty()), ended);
  }
}

BOOST_AUTO_TEST_CASE(it_says_when_nobody_listens) {
  // A port that is bound, and so nobody else's, but takes no call.
  const detail::unique_fd holder{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof place;
  BOOST_TEST_REQUIRE(::bind(holder.get(), reinterpret_cast<sockaddr*>(&place), size) == 0);
  BOOST_TEST_REQUIRE(::getsockname(holder.get(), reinterpret_cast<sockaddr*>(&place), &size) == 0);
  const std::string address = "127.0.0.1:" + std::to_string(ntohs(place.sin_port));

  const outcome ended = run({program_path("odeon"), "status", address});
  check_failure(ended, "cannot connect to \"" + address);
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(run({program_path("odeon"), "status"}).status == 2);
  BOOST_TEST(run({program_path("odeon"), "status", "127.0.0.1"}).status == 2);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(keygen)

BOOST_AUTO_TEST_CASE(a_key_is_private_new_and_never_replaced) {
  using std::filesystem::perms;
  const scratch_folder folder;
  const std::string path = new_key(folder, "first");
  BOOST_TEST(
      (std::filesystem::status(path).permissions() == (perms::owner_read | perms::owner_write)));
  const std::string key = run({"cat", path}).out;
  BOOST_TEST(key != run({"cat", new_key(folder, "second")}).out);

  const outcome again = run({program_path("odeon"), "keygen", path});
  check_failure(again, path);
  BOOST_TEST(again.status == 1);
  BOOST_TEST(run({"cat", path}).out == key);
  check_failure(run({program_path("odeon"), "keygen", folder.path() / "no/folder"}),
                "No such file");
}

BOOST_AUTO_TEST_CASE(a_key_from_the_first_release_admits_only_its_holder) {
  using std::filesystem::perms;
  const scratch_folder folder;
  const std::string key = folder.path() / "released";
  std::filesystem::copy(source_path("tests/release/files/service.key"), key);
  std::filesystem::permissions(key, perms::owner_read | perms::owner_write);
  service job{{"env", "ODEON_KEY_FILE=" + key}};
  check_ending(ask_status({job.address(), "--key-file", key}), 0, "");
  check_failure(ask_status({job.address(), "--key-file", new_key(folder, "other")}), "key");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
