#include "compare.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace bench {
namespace {

struct series {
  const contender* source;
  std::vector<double> figures;
};

double advantage(double figure, double other, metric kind) {
  return kind.lower_is_better ? other / figure : figure / other;
}

std::vector<series> first_round(const contest& sides, std::vector<std::string>& refused) {
  std::vector<series> working;
  for (const contender& baseline : sides.baselines) {
    try {
      const double figure = baseline.measure();
      working.push_back({&baseline, {figure}});
    } catch (const std::runtime_error& failure) {
      refused.push_back(baseline.settings + ": " + failure.what());
    }
  }
  if (working.empty() && !refused.empty()) throw std::runtime_error{refused.front()};
  return working;
}

baseline_result against_best(const std::vector<double>& ours, const std::vector<series>& theirs,
                             metric kind) {
  const series& best = *std::ranges::max_element(theirs, [&](const series& a, const series& b) {
    return advantage(median(a.figures), median(b.figures), kind) < 1;
  });
  std::vector<double> ratios(ours.size());
  std::ranges::transform(ours, best.figures, ratios.begin(),
                         [&](double own, double other) { return advantage(own, other, kind); });
  return {best.source->settings, median(best.figures), median(ratios)};
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

comparison compare(const contest& sides, metric kind, const round_observer& on_round) {
  comparison result;
  on_round(1);
  std::vector<double> ours{sides.ours()};
  std::vector<series> theirs = first_round(sides, result.refused);
  for (int round = 2; round <= rounds; ++round) {
    on_round(round);
    ours.push_back(sides.ours());
    for (series& baseline : theirs) baseline.figures.push_back(baseline.source->measure());
  }
  result.ours = median(ours);
  if (!theirs.empty()) result.baseline = against_best(ours, theirs, kind);
  return result;
}

}  // namespace bench
