// odeon-kv as its users run it.

#include <csignal>
#include <odeon/runtime/status.hpp>

#include "client.hpp"
#include "jobs/jobs.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

std::string every_byte(std::size_t size) {
  std::string all(size, '\0');
  for (std::size_t at = 0; at < size; ++at)
    all[at] = static_cast<char>(at + (at >> 8) + (at >> 16));
  return all;
}

/// Each rank first leaves its process id in the folder.
struct kv_server {
  explicit kv_server(const words& launcher = {}, const words& options = {})
      : job{launcher +
                words{"sh", "-c", R"(echo $$ >"$0/${ODEON_RANK:-0}" && exec "$@")", folder.path(),
                      program_path("odeon-kv"), "serve", "--listen", "127.0.0.1:0"} +
                options,
            {},
            std::chrono::minutes{4}} {
    const std::string line = job.await_lines(1).at(0);
    BOOST_TEST_REQUIRE(line.starts_with("listening at 127.0.0.1:"), line);
    address = line.substr(line.rfind(' ') + 1);
  }

  [[nodiscard]] words command(const std::string& verb, const words& rest = {}) const {
    return words{program_path("odeon-kv"), verb, "--server", address} + rest;
  }
  [[nodiscard]] outcome ask(const std::string& verb, const words& rest = {}) const {
    return run(command(verb, rest));
  }
  [[nodiscard]] outcome put_input(const std::string& key, const std::string& value) const {
    return run(words{"sh", "-c", R"(exec "$@" <"$0")", folder.write("input", value)} +
               command("put", {key}));
  }

  void check_value(const std::string& key, const std::string& value) const {
    const outcome got = ask("get", {"--", key});
    BOOST_TEST((got.status == 0 && got.out == value), key << ": " << got.status << " " << got.err);
  }

  void kill(int rank, int signal = SIGKILL) const {
    pid_t victim = 0;
    std::ifstream{folder.path() / std::to_string(rank)} >> victim;
    BOOST_TEST_REQUIRE((victim > 0 && ::kill(victim, signal) == 0));
  }

  void await_info(const std::string& start) const {
    for (outcome said; !said.out.starts_with(start);) {
      said = ask("info");
      BOOST_TEST_REQUIRE(said.status == 0, said);
    }
  }

  void stop() {
    ::kill(job.pid(), SIGTERM);
    const outcome ended = job.finish();
    BOOST_TEST((ended.status == 0 && ended.out == "listening at " + address + "\n"), ended);
  }

  scratch_folder folder;
  process job;
  std::string address;
};

void check_refusal(const outcome& ended, int status, std::string_view said) {
  BOOST_TEST((ended.status == status && ended.out.empty() && contains(ended.err, said)),
             "wanted status " << status << " and: " << said << "\nbut got " << ended);
}

boost::test_tools::assertion_result namespaces(boost::unit_test::test_unit_id) {
  const outcome tried = run({"env", "unshare", "--user", "--map-root-user", "--net", "--mount",
                             "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; ip link add type veth"});
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "namespaces with a veth pair cannot be made here: " << tried.err;
  return possible;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(commands)

BOOST_DATA_TEST_CASE(put_get_and_del, data::make({1, 3}), ranks) {
  kv_server store{ranks == 1 ? words{} : odeon_run(ranks)};
  check_refusal(store.ask("get", {"colour"}), 1, "there is no key \"colour\"");
  check_ending(store.ask("put", {"colour", "red"}), 0, "");
  check_ending(store.ask("put", {"colour", "deep blue"}), 0, "");
  store.check_value("colour", "deep blue");
  check_ending(store.ask("del", {"colour"}), 0, "");
  check_refusal(store.ask("del", {"colour"}), 1, "there is no key");
  check_refusal(store.ask("get", {"colour"}), 1, "there is no key");
  store.stop();
}

BOOST_AUTO_TEST_CASE(any_text_and_any_bytes_stay_as_they_are) {
  kv_server store{odeon_run(2)};
  for (const std::string text : {"get", "--help", "[a,b]", "{}", "++", "--", "'é\" \n$HOME"}) {
    check_ending(store.ask("put", {"--", text, text}), 0, "");
    store.check_value(text, text);
  }
  check_ending(run(store.command("put", {"empty", ""}), "not read"), 0, "");
  store.check_value("empty", "");
  for (const std::size_t size : {std::size_t{0}, std::size_t{1000}, kv::longest_value}) {
    const std::string key(kv::longest_key, 'k');
    check_ending(store.put_input(key, every_byte(size)), 0, "");
    store.check_value(key, every_byte(size));
  }
  store.stop();
}

BOOST_AUTO_TEST_CASE(bad_input_is_refused_and_no_failure_looks_like_a_missing_key) {
  kv_server store;
  check_refusal(store.ask("get", {std::string(kv::longest_key + 1, 'k')}), 2, "1024 bytes");
  check_refusal(store.ask("put", {"", "value"}), 2, "the key is empty");
  check_refusal(
      run(words{"sh", "-c", R"(exec "$@" </dev/zero)", "sh"} + store.command("put", {"endless"})),
      2, "60 MiB");
  check_refusal(store.ask("get"), 2, "KEY");
  check_refusal(store.ask("get", {"one", "two"}), 2, "two");
  check_refusal(run({program_path("odeon-kv")}), 2, "subcommand");
  check_refusal(run({program_path("odeon-kv"), "get", "--server", "127.0.0.1:port", "k"}), 2,
                "127.0.0.1:port");
  check_refusal(run(words{"env", "ODEON_WORKERS=many"} + store.command("get", {"k"})), 2, "many");
  check_ending(store.ask("put", {"k", "v"}), 0, "");
  check_refusal(
      run(words{"sh", "-c", R"(exec "$@" >/dev/full)", "sh"} + store.command("get", {"k"})), 3,
      "standard output");
  // It still has the port, and never answers.
  ::kill(store.job.pid(), SIGSTOP);
  check_refusal(run(words{"env", "ODEON_CONNECT_TIMEOUT=100ms"} + store.command("get", {"k"})), 3,
                store.address);
}

BOOST_AUTO_TEST_CASE(help_and_version) {
  check_lines(run({program_path("odeon-kv"), "--version"}), {"odeon-kv " ODEON_VERSION});
  BOOST_TEST(contains(run({program_path("odeon-kv"), "--help"}).out, "60 MiB"));
  BOOST_TEST(contains(run({program_path("odeon-kv"), "put", "--help"}).out, "standard input"));
}

BOOST_AUTO_TEST_CASE(under_mpirun) {
  kv_server store{mpirun(2)};
  check_ending(store.ask("put", {"k", "v"}), 0, "");
  check_lines(store.ask("info"), {"copies 2", "keys 1", "ranks 2", "transport shm"});
  // Its ranks are in process groups of their own.
  ::kill(store.job.pid(), SIGTERM);
  store.job.finish();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(kills)

BOOST_DATA_TEST_CASE(ranks_die_one_after_another_down_to_the_last, transports(), transport) {
  kv_server store{odeon_run(3) + words{"--transport", transport}};
  int keys = 0;
  const auto put_more = [&] {
    for (const int end = keys + 6; keys < end; ++keys)
      check_ending(store.ask("put", {std::to_string(keys), std::to_string(keys * keys)}), 0, "");
  };
  put_more();
  store.kill(0);
  put_more();
  store.await_info("ranks 2\ncopies 2\nkeys 12\n");
  store.kill(2);
  put_more();
  store.await_info("ranks 1\ncopies 1\nkeys 18\n");
  for (int key = 0; key < keys; ++key)
    store.check_value(std::to_string(key), std::to_string(key * key));
  store.stop();
}

BOOST_AUTO_TEST_CASE(half_of_the_ranks_refuse_while_the_others_may_run_and_clients_go_elsewhere) {
  kv_server store{odeon_run(2) + words{"--failure-timeout", "1s"}};
  kv_server other;
  check_ending(store.ask("put", {"k", "old"}), 0, "");
  store.kill(1, SIGSTOP);
  check_refusal(store.ask("put", {"k", "new"}), 3, "no majority");
  check_refusal(store.ask("get", {"k"}), 3, "no majority");
  check_ending(run({program_path("odeon-kv"), "put", "--server",
                    store.address + "," + other.address, "k", "elsewhere"}),
               0, "");
  other.check_value("k", "elsewhere");
  store.kill(1);
  store.stop();
}

BOOST_AUTO_TEST_CASE(a_user_who_asks_for_abort_gets_it) {
  kv_server store{odeon_run(2) + words{"--on-failure", "abort"}};
  store.kill(1);
  check_failure(store.job.finish(), "rank 1");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(library)

BOOST_AUTO_TEST_CASE(many_operations_wait_together_and_a_bad_batch_harms_nobody) {
  kv_server store{odeon_run(2)};
  {
    runtime rt{config{}};
    kv::client user{rt, store.address};
    // More than one batch holds, and more than one answer.
    const auto value_of = [](std::size_t key) { return every_byte(key % 500 == 0 ? 700'000 : 9); };
    std::vector<future<>> puts;
    std::vector<future<std::optional<std::string>>> gets;
    const std::size_t count = kv::most_operations + 500;
    puts.reserve(count);
    gets.reserve(count);
    for (std::size_t key = 0; key < count; ++key)
      puts.push_back(user.put(std::to_string(key), value_of(key)));
    when_all(puts).wait();
    for (std::size_t key = 0; key < count; ++key) gets.push_back(user.get(std::to_string(key)));
    for (std::size_t key = 0; key < count; ++key) BOOST_REQUIRE(gets[key].wait() == value_of(key));

    const server line = rt.connect(store.address).wait();
    const job_status seen = line.status().wait();
    BOOST_TEST(seen.ranks.at(0).totals.messages_from_clients < 40U);

    const caf::actor front = line.lookup(kv::store_name).wait();
    std::string good;
    kv::append(good, {kv::code::del, "1"});
    std::string unknown = good;
    kv::append(unknown, {kv::code::later, "2"});
    std::string keyless = good;
    kv::append(keyless, {kv::code::put});
    for (const std::string& bad : {good + "garbage", unknown, keyless})
      BOOST_CHECK_THROW(rt.request(front, caf::make_message(kv::batch{1, 1, bad})).wait(), error);
    BOOST_CHECK_THROW(rt.request(front, caf::make_message(0, 1, kv::update{good, {}, true})).wait(),
                      error);
    BOOST_TEST(user.count().wait().keys == count);
  }
  store.stop();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(namespaced, *boost::unit_test::precondition(namespaces))

BOOST_AUTO_TEST_CASE(clients_on_another_host_need_the_key) {
  const scratch_folder folder;
  const std::string script = source_path("tests/apps/kv_two_hosts.sh");
  const outcome ended =
      run({"unshare", "--user", "--map-root-user", "--net", "--mount", "sh", script, folder.path(),
           program_path("odeon"), program_path("odeon-kv")});
  BOOST_TEST((ended.status == 0 && ended.out == "served over tcp\n"), ended);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
