// Jobs on the two nodes of cluster.sh, in whose working folder this runs.

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>

#include "jobs/jobs.hpp"
#include "operation/watching.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

/// Ranks 0 and 1 are on the first node, and 2 and 3 on the second.
words srun() {
  return {"srun", "--mpi=pmix", "--nodes=2", "--ntasks=4"};
}

words example(const std::string& name) {
  return {program_path("odeon-" + name)};
}

void check_same_as_on_one_host(const words& program) {
  const outcome here = run(odeon_run(4) + program);
  BOOST_TEST((here.status == 0 && !here.out.empty()), here);
  const outcome ended = run(srun() + program);
  BOOST_TEST((ended.status == 0 && ended.out == here.out), ended);
}

std::string text_of(const std::string& path) {
  std::string text;
  std::getline(std::ifstream{path}, text, '\0');
  return text;
}

/// odeon-kv, started by the script that Odeon ships. Once made, it listens and holds 20 keys.
struct batch_job {
  batch_job() {
    std::filesystem::remove("kv.key");
    std::filesystem::remove("kv.out");
    check_lines(run({program_path("odeon"), "keygen", "kv.key"}), {});
    const std::string script = source_path("docs/deploy/odeon-kv.sbatch");
    submitter.emplace(
        words{"env", fmt::format("PATH={}:{}", build_path("bin"), std::getenv("PATH")),
              "ODEON_METRICS=0.0.0.0:9400", "sbatch", "--parsable", "--wait", "--output=kv.out",
              script, "kv.key"},
        "", std::chrono::minutes{3});
    await([] { return contains(text_of("kv.out"), "\nlistening at "); });
    id = sorted_lines(run({"squeue", "--noheader", "--format=%A"}).out).at(0);
    for (int key = 0; key < keys; ++key)
      check_lines(ask("put", {std::to_string(key), fmt::format("{}\n", key * key)}), {});
  }

  static outcome ask(const std::string& verb, const words& rest) {
    return run(example("kv") +
               words{verb, "--server", "node2:7400,node1:7400", "--key-file", "kv.key"} + rest);
  }

  static void check_keys() {
    for (int key = 0; key < keys; ++key)
      check_lines(ask("get", {std::to_string(key)}), {std::to_string(key * key)});
  }

  /// Gives the job's status.
  int stop() {
    check_lines(run({"scancel", "--signal=TERM", id}), {});
    return submitter->finish().status;
  }

  static constexpr int keys = 20;
  std::optional<process> submitter;
  std::string id;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(examples)

BOOST_AUTO_TEST_CASE(the_first_program) {
  check_ending(run(srun() + example("first")), 0, "");
}

BOOST_AUTO_TEST_CASE(kmer) {
  std::mt19937 random{1};
  std::string bases(200'000, 'A');
  for (char& base : bases) base = "ACGT"[random() % 4];
  std::ofstream{"small.fa"} << ">random\n" << bases << '\n';
  check_same_as_on_one_host(example("kmer") + words{"-k", "9", "small.fa"});
}

BOOST_AUTO_TEST_CASE(uts) {
  check_same_as_on_one_host(example("uts") + words{"-d", "10", "-b", "4", "-r", "19"});
}

BOOST_AUTO_TEST_CASE(particles) {
  check_same_as_on_one_host(example("particles") +
                            words{"--side", "6", "--particles", "500", "--steps", "12"});
}

BOOST_AUTO_TEST_CASE(heat_writes_the_same_file) {
  const words heat = example("heat") + words{"--size", "16,16,16", "--steps", "20", "--output"};
  BOOST_TEST(run(odeon_run(1) + heat + words{"here.h5"}).status == 0);
  const outcome ended = run(srun() + heat + words{"slurm.h5"});
  BOOST_TEST(ended.status == 0, ended);
  check_lines(run({"h5diff", "here.h5", "slurm.h5"}), {});
}

BOOST_AUTO_TEST_CASE(selftest_names_the_nodes) {
  const outcome ended = run(srun() + words{program_path("odeon"), "selftest", "--dir", "."});
  check_ending(ended, 0, "");
  BOOST_TEST(contains(ended.out, "ok rank 0 (node1) and rank 2 (node2): tcp"), ended);
  BOOST_TEST(ended.out.ends_with("passed: ranks 4, hosts 2, pairs 3\n"), ended);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(failures)

BOOST_AUTO_TEST_CASE(srun_without_pmix_is_an_error) {
  check_failure(run(words{"srun", "--mpi=none", "--ntasks=2"} + example("first")),
                "start the job with srun --mpi=pmix");
}

BOOST_AUTO_TEST_CASE(a_lost_rank_ends_the_job) {
  const outcome ended = run(srun() + words{probe_path("fault_probe"), "killed_in_rpcs", "2"});
  BOOST_TEST((ended.status != 0 && ended.out.empty()), ended);
}

BOOST_AUTO_TEST_CASE(the_others_outlive_a_lost_rank_if_they_are_to_continue) {
  for (const std::string victim : {"0", "2"}) {
    const outcome ended =
        run(words{"env", "ODEON_ON_FAILURE=continue"} + srun() +
            words{"--kill-on-bad-exit=0", probe_path("fault_probe"), "killed_in_rpcs", victim});
    BOOST_TEST((sorted_lines(ended.out) == words(3, victim == "0" ? "1 2 3" : "0 1 3")), ended);
    BOOST_TEST(contains(ended.err, "the job goes on"), ended);
    // Slurm gives the worst status of its tasks, and lists those that failed.
    BOOST_TEST(ended.status == 137, ended);
    BOOST_TEST(contains(ended.err, fmt::format("task {}: Killed", victim)), ended);
    BOOST_TEST(!contains(ended.err, "Exited with"), ended);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(service, batch_job)

BOOST_AUTO_TEST_CASE(it_serves_has_sound_metrics_and_drains) {
  check_keys();
  const outcome status =
      run({program_path("odeon"), "status", "node1:7400", "--key-file", "kv.key"});
  BOOST_TEST((status.status == 0 && contains(status.out, "  3     serving  node2")), status);

  for (const char* address : {"node1:9400", "node1:9401", "node2:9400", "node2:9401"}) {
    BOOST_TEST(fetch(address, "/health").body == "serving\n");
    const std::string metrics = fetch(address, "/metrics").body;
    BOOST_TEST(contains(metrics, "odeon_request_duration_seconds_count"));
    check_lines(
        run({build_path("unpacked/prometheus/usr/bin/promtool"), "check", "metrics"}, metrics), {});
  }
  BOOST_TEST(stop() == 0, text_of("kv.out"));
  BOOST_TEST(contains(text_of("kv.out"), "rank 2: stopped"), text_of("kv.out"));
}

BOOST_AUTO_TEST_CASE(it_outlives_a_rank_that_listens) {
  const words find{"sh", "-c",
                   "for each in /proc/[0-9]*; do "
                   "grep -qsz '^SLURM_PROCID=2$' $each/environ && echo ${each#/proc/}; done"};
  const words victims = sorted_lines(run(find).out);
  BOOST_TEST_REQUIRE(victims.size() == 1U);
  ::kill(std::stoi(victims[0]), SIGKILL);
  await([] { return contains(text_of("kv.out"), "rank 3: listening at"); });
  check_keys();
  BOOST_TEST(stop() == 137, text_of("kv.out"));
  BOOST_TEST(contains(text_of("kv.out"), "rank 3: stopped"), text_of("kv.out"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
