#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "collective_trial.hpp"
#include "faults/lossy.hpp"
#include "kv_mix.hpp"
#include "report.hpp"
#include "scratch_folder.hpp"
#include "stopwatch.hpp"
#include "support/paths.hpp"
#include "sweeps.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

/// It needs a user namespace, which a chroot or a container may refuse.
constexpr std::string_view row_in_own_network = "channel-loss";

void check_our_side(const row& chosen) {
  const programs at{odeon::test::build_path("bin")};
  BOOST_TEST(chosen.prepare(at, chosen.kind).ours() > 0, chosen.name);
}

/// A trial that gives these figures in turn.
trial scripted(std::vector<double> figures) {
  return [figures, next = std::size_t{0}]() mutable { return figures.at(next++); };
}

trial steady(double figure) {
  return [=] { return figure; };
}

double broken() {
  throw std::runtime_error{"no such component"};
}

comparison quietly(const contest& sides, metric kind) {
  return compare(sides, kind, [](int) {});
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

row example() {
  return {"example", microseconds, 1.5, "Other", {}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arithmetic)

BOOST_AUTO_TEST_CASE(medians) {
  BOOST_TEST(median({9, 1, 2}) == 2);
  BOOST_TEST(median({9, 1, 2, 4}) == 3);
}

BOOST_AUTO_TEST_CASE(speedup_is_the_median_of_the_pairs_ratios) {
  const contest sides{scripted({1, 1, 1, 4, 4, 4, 4}), {{"", scripted({2, 2, 2, 8, 4, 40, 4})}}};
  const comparison result = quietly(sides, microseconds);
  BOOST_TEST(result.ours == 4);
  BOOST_TEST(result.baseline.value().figure == 4);
  BOOST_TEST(result.baseline.value().speedup == 2);
}

BOOST_AUTO_TEST_CASE(the_baseline_gets_its_best_settings) {
  const contest sides{steady(4), {{"middle", steady(4)}, {"low", steady(2)}, {"high", steady(16)}}};
  const baseline_result latency = quietly(sides, microseconds).baseline.value();
  BOOST_TEST(latency.settings == "low");
  BOOST_TEST(latency.speedup == 0.5);
  const baseline_result rate = quietly(sides, million_per_second).baseline.value();
  BOOST_TEST(rate.settings == "high");
  BOOST_TEST(rate.speedup == 0.25);
}

BOOST_AUTO_TEST_CASE(sides_alternate_for_seven_rounds) {
  std::string order;
  const auto noting = [&](char letter) {
    return [&order, letter] { return static_cast<double>((order += letter).size()); };
  };
  compare({noting('o'), {{"", noting('b')}}}, seconds,
          [&](int round) { order += std::to_string(round); });
  BOOST_TEST(order == "1ob2ob3ob4ob5ob6ob7ob");
}

BOOST_AUTO_TEST_CASE(a_failure_is_never_a_figure) {
  const comparison result = quietly({steady(1), {{"a", broken}, {"b", steady(3)}}}, seconds);
  BOOST_TEST(result.baseline.value().settings == "b");
  BOOST_TEST(result.refused == std::vector<std::string>{"a: no such component"});
  BOOST_CHECK_THROW(quietly({steady(1), {{"a", broken}}}, seconds), std::runtime_error);
  BOOST_CHECK_THROW(quietly({broken, {{"b", steady(3)}}}, seconds), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(each_case_of_a_sweep_has_its_own_best_settings) {
  const auto giving = [](std::vector<double> figures) -> sweep { return [=] { return figures; }; };
  const sweep_contest sides{giving({1, 8}), {{"a", giving({2, 9})}, {"b", giving({3, 4})}}};
  const std::vector<comparison> cases = compare_cases(sides, microseconds, 3, [](int) {});
  BOOST_TEST_REQUIRE(cases.size() == 2U);
  BOOST_TEST((cases[0].baseline.value().settings == "a" && cases[0].baseline->speedup == 2));
  BOOST_TEST((cases[1].baseline.value().settings == "b" && cases[1].baseline->speedup == 0.5));
}

BOOST_AUTO_TEST_CASE(words_select_the_cases_of_a_sweep) {
  using words = std::vector<std::string>;
  const collective_sweep chosen{words{"2K", "scan", "barrier", "24", "7ms"}};
  BOOST_TEST(chosen.time_per_case.count() == 7);
  BOOST_TEST(parse_sweep("barrier 0 1\nscan 2048 2\nscan 24 3\n", chosen.cases) ==
             (std::vector{1.0, 2.0, 3.0}));
  for (const char* output : {"barrier 0 1\nscan 2048 2\n", "barrier 0 1\nscan 24 3\nscan 2048 2\n",
                             "barrier 0 1\nscan 2048 2\nscan 24 3\nscan 8 4\n"})
    BOOST_CHECK_THROW(parse_sweep(output, chosen.cases), std::runtime_error);
  for (const char* word : {"", "sum", "0", "12", "8G", "2048M", "-8", "ms"})
    BOOST_CHECK_THROW(collective_sweep{words{word}}, std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_collective_that_does_nothing_is_a_wrong_result) {
  const std::vector<std::string> selection{"reductions", "movements", "64"};
  collective_trial idle{1, 2, 1ms};
  for (const collective_case& each : collective_sweep{selection}.cases) {
    idle.begin(each);
    idle.before_batch(0);
    // Rank 1 is the root of the last check, and a broadcast's root has nothing to wait for.
    if (each.kind != collective::broadcast) idle.before_batch(0);
    BOOST_CHECK_THROW(idle.after_batch(), std::runtime_error);
  }
}

BOOST_AUTO_TEST_CASE(the_stopwatch_leaves_out_a_slow_start) {
  for (const std::chrono::nanoseconds each : {5ns, 300'000ns, 400'000'000ns}) {
    stopwatch watch;
    stopwatch::clock::time_point now{1h};
    std::chrono::nanoseconds connecting = 1s;
    int batches = 0;
    while (const auto operations = watch.next_batch(now)) {
      now += (each * operations) + std::exchange(connecting, 0s);
      BOOST_REQUIRE(++batches < 20);
    }
    BOOST_CHECK_CLOSE(watch.seconds(), std::chrono::duration<double>{each}.count(), 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(half_of_the_kv_mix_puts_new_values_and_half_expects_the_last) {
  kv_mix mix;
  std::map<std::string, std::string> model;
  std::size_t gets = 0;
  for (std::size_t round = 0; round < kv_mix::filling_rounds + 100; ++round) {
    for (const kv_mix::operation& each : mix.next_round()) {
      std::string& held = model[std::string{each.key()}];
      BOOST_REQUIRE(each.is_put == (held != each.value()));
      held = each.value();
      gets += each.is_put ? 0 : 1;
    }
  }
  BOOST_TEST(model.size() == kv_mix::keys);
  BOOST_TEST(gets == 100 * kv_mix::in_flight / 2);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(reports)

BOOST_AUTO_TEST_CASE(a_row) {
  const comparison result = quietly({steady(0.25), {{"tuned", steady(0.5)}}}, microseconds);
  BOOST_TEST(json::parse(json_line(example(), result)) == json::parse(R"({
    "name": "example", "unit": "us", "ours": 0.25, "baseline": 0.5, "baseline_name": "Other",
    "speedup": 2, "target": 1.5, "baseline_missing": false, "baseline_settings": "tuned"})"));
  BOOST_TEST(contains(table_line(example(), result), "met    Other (tuned)"));
  BOOST_TEST(contains(table_line(example(), {1, baseline_result{"", 1, 1}, {}}), "short"));
}

BOOST_AUTO_TEST_CASE(a_missing_baseline) {
  const comparison result = quietly({steady(0.25), {}}, microseconds);
  BOOST_TEST(json::parse(json_line(example(), result)) == json::parse(R"({
    "name": "example", "unit": "us", "ours": 0.25, "baseline": null, "baseline_name": "Other",
    "speedup": null, "target": 1.5, "baseline_missing": true})"));
  BOOST_TEST(contains(table_line(example(), result), "missing"));
}

BOOST_AUTO_TEST_CASE(a_swept_case_on_shared_cores_has_no_target) {
  const swept_family family{"reductions", 1.2, {}};
  const row crowded = rows_of(family, {{"scan", "64K"}, true, 8}).at(0);
  BOOST_TEST(json::parse(json_line(crowded, {2, baseline_result{"tuned", 1, 0.5}, {}})) ==
             json::parse(R"({
    "name": "scan-64K-tcp-n8", "unit": "us", "ours": 2, "baseline": 1, "baseline_name": "MPI",
    "speedup": 0.5, "target": null, "baseline_missing": false, "baseline_settings": "tuned",
    "family": "reductions", "operation": "scan", "bytes": 65536, "network": "tcp", "ranks": 8})"));
  BOOST_TEST(rows_of(family, {{"scan", "64K"}}).at(0).counts);
}

BOOST_AUTO_TEST_CASE(a_cost) {
  BOOST_TEST(json::parse(json_line(cost{"start", "ms", 12, 50})) == json::parse(R"({
    "name": "start", "unit": "ms", "ours": 12, "baseline": null, "baseline_name": null,
    "speedup": null, "limit": 50})"));
  BOOST_TEST(table_line(cost{"start", "ms", 12, 50}).ends_with("within"));
  BOOST_TEST(table_line(cost{"start", "ms", 51, 50}).ends_with("over"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(processes)

BOOST_AUTO_TEST_CASE(arguments_stay_text_and_settings_stay_default) {
  BOOST_TEST(run_checked({{"echo", "$HOME; *"}}).out == "$HOME; *\n");
  setenv("ODEON_WORKERS", "7", 1);
  BOOST_TEST(run({{"printenv", "ODEON_WORKERS"}}).status == 1);
  unsetenv("ODEON_WORKERS");
  BOOST_TEST(run({{"printenv", "HOME"}, {"HOME=elsewhere"}}).out == "elsewhere\n");
}

BOOST_AUTO_TEST_CASE(failures_throw) {
  BOOST_CHECK_THROW(run_checked({{"false"}}), std::runtime_error);
  BOOST_CHECK_THROW(run({{"odeon-no-such-program"}}), std::runtime_error);
  BOOST_CHECK_THROW(run({{"sleep", "100"}}, 10ms), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(a_figure_needs_its_unit) {
  BOOST_TEST(parse_figures("0.5 %\n12 MiB\n", {"%", "MiB"}) == (std::vector{0.5, 12.0}));
  for (const char* output : {"", "us", "3 M/s\n", "3 us\n4 us\n"}) {
    BOOST_CHECK_THROW(parse_figures(output, {"us"}), std::runtime_error);
  }
}

BOOST_AUTO_TEST_CASE(baselines_that_were_not_built_are_missing) {
  const scratch_folder nowhere;
  const programs at{nowhere.path("bin")};
  BOOST_TEST(installed("true"));
  for (const row& each : all_rows()) {
    if (each.baseline_name == "Jellyfish") continue;
    // Their baseline is Odeon's own side.
    if (each.name.starts_with("channel-") || each.name == "rebalance" ||
        each.name == "rpc-beside-bulk" || each.family == "second-worker")
      continue;
    BOOST_TEST(each.prepare(at, each.kind).baselines.empty(), each.name);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(command_line)

BOOST_AUTO_TEST_CASE(an_unknown_row_is_an_error_that_lists_the_rows) {
  const outcome refused =
      run({{odeon::test::program_path("odeon"), "bench", "kmer", "warp-speed"}});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.out.empty());
  BOOST_TEST(contains(refused.err, "warp-speed"));
  for (const row& each : all_rows()) BOOST_TEST(contains(refused.err, each.name));
}

BOOST_AUTO_TEST_CASE(a_file_that_cannot_be_saved_is_named_before_anything_runs) {
  const outcome refused =
      run({{odeon::test::program_path("odeon"), "bench", "--save", "/dev/null/results"}});
  BOOST_TEST((refused.status == 1 && refused.out.empty()));
  BOOST_TEST(contains(refused.err, "cannot write /dev/null/results"), refused.err);
}

BOOST_AUTO_TEST_CASE(odeons_side_of_every_row_on_this_network_gets_right_results) {
  for (const row& each : all_rows())
    if (each.name != row_in_own_network) check_our_side(each);
}

BOOST_AUTO_TEST_CASE(odeons_side_of_every_collective_gets_right_results) {
  const programs at{odeon::test::build_path("bin")};
  const sweep_part on_three_ranks{{"64K", "1ms"}, false, 3};
  for (const double figure : prepare(on_three_ranks, at).ours()) BOOST_TEST(figure > 0);
}

BOOST_AUTO_TEST_CASE(these_cost_a_simulated_rank_no_more_than_the_logarithm) {
  const programs at{odeon::test::build_path("bin")};
  for (const std::string operation :
       {"start", "barrier", "allreduce", "quiesce", "failure", "stealing", "synchronize"}) {
    const auto cost = [&](const char* ranks) {
      return parse_figures(run_checked({{at.side("scale"), operation, ranks}}).out,
                           {"messages", "steps", "KiB"});
    };
    // The logarithm doubles, while the job grows sixteen times.
    const std::vector<double> small = cost("16");
    const std::vector<double> large = cost("256");
    BOOST_TEST(large[0] <= 3 * small[0], operation << ": " << small[0] << " to " << large[0]);
    BOOST_TEST(large[1] <= 3 * small[1], operation << ": " << small[1] << " to " << large[1]);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(lossy_row, *boost::unit_test::precondition(odeon::test::nftables))

BOOST_AUTO_TEST_CASE(odeons_side_gets_right_results) {
  const std::vector<row>& rows = all_rows();
  const auto found = std::ranges::find(rows, row_in_own_network, &row::name);
  BOOST_REQUIRE(found != rows.end());
  check_our_side(*found);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(whole_run, *boost::unit_test::precondition(odeon::test::nftables))

BOOST_AUTO_TEST_CASE(every_row_reports_and_memory_is_within_its_limits) {
  const outcome ran = run({{odeon::test::program_path("odeon"), "bench", "--json"}}, 24min);
  BOOST_TEST(ran.status == 0, ran.err);
  std::istringstream lines{ran.out};
  std::size_t compared = 0;
  std::size_t limited = 0;
  for (std::string line; std::getline(lines, line);) {
    const json fields = json::parse(line);
    BOOST_TEST(fields.at("ours").is_number(), line);
    compared += fields.at("speedup").is_number() ? 1U : 0U;
    limited += fields.count("limit");
    if (fields.at("unit") == "B" || fields.at("unit") == "MiB") {
      BOOST_TEST(fields.at("ours") <= fields.at("limit"), line);
    }
  }
  constexpr std::size_t families = 2;
  std::size_t swept = 0;
  for (const swept_family& family : swept_families()) {
    ++swept;
    for (const sweep_part& part : family.parts) swept += rows_of(family, part).size();
  }
  BOOST_TEST(compared == all_rows().size() + families + swept);
  BOOST_TEST(limited == 10U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace bench
