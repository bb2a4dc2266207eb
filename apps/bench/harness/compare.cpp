#include "compare.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace bench {
namespace {

/// One side's figures, round by round.
struct series {
  [[nodiscard]] std::vector<double> of_case(std::size_t index) const {
    std::vector<double> found;
    found.reserve(figures.size());
    for (const std::vector<double>& round : figures) found.push_back(round.at(index));
    return found;
  }

  const contender_of<sweep>* source;
  std::vector<std::vector<double>> figures;
};

double advantage(double figure, double other, metric kind) {
  return kind.lower_is_better ? other / figure : figure / other;
}

std::vector<series> first_round(const sweep_contest& sides, std::vector<std::string>& refused) {
  std::vector<series> working;
  for (const contender_of<sweep>& baseline : sides.baselines) {
    try {
      const std::vector<double> figures = baseline.measure();
      working.push_back({&baseline, {figures}});
    } catch (const std::runtime_error& failure) {
      refused.push_back(baseline.settings + ": " + failure.what());
    }
  }
  if (working.empty() && !refused.empty()) throw std::runtime_error{refused.front()};
  return working;
}

baseline_result against_best(const std::vector<double>& ours, const std::vector<series>& theirs,
                             std::size_t index, metric kind) {
  const series& best = *std::ranges::max_element(theirs, [&](const series& a, const series& b) {
    return advantage(median(a.of_case(index)), median(b.of_case(index)), kind) < 1;
  });
  const std::vector<double> figures = best.of_case(index);
  std::vector<double> ratios(ours.size());
  std::ranges::transform(ours, figures, ratios.begin(),
                         [&](double own, double other) { return advantage(own, other, kind); });
  return {best.source->settings, median(figures), median(ratios)};
}

sweep of_one_case(const trial& single) {
  return [&single] { return std::vector{single()}; };
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<comparison> compare_cases(const sweep_contest& sides, metric kind, int round_count,
                                      const round_observer& on_round) {
  std::vector<std::string> refused;
  on_round(1);
  series ours{nullptr, {sides.ours()}};
  std::vector<series> theirs = first_round(sides, refused);
  for (int round = 2; round <= round_count; ++round) {
    on_round(round);
    ours.figures.push_back(sides.ours());
    for (series& baseline : theirs) baseline.figures.push_back(baseline.source->measure());
  }
  std::vector<comparison> results(ours.figures[0].size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::vector<double> own = ours.of_case(index);
    results[index].ours = median(own);
    if (!theirs.empty()) results[index].baseline = against_best(own, theirs, index, kind);
  }
  results.at(0).refused = std::move(refused);
  return results;
}

comparison compare(const contest& sides, metric kind, const round_observer& on_round) {
  sweep_contest single{of_one_case(sides.ours), {}};
  for (const contender& each : sides.baselines)
    single.baselines.push_back({each.settings, of_one_case(each.measure)});
  return compare_cases(single, kind, rounds, on_round)[0];
}

}  // namespace bench
