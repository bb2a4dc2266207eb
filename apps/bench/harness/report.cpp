#include "report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

constexpr const char* row_columns = "{:<26} {:>11} {:>11} {:>8} {:>7} {:<5}  {}";

nlohmann::ordered_json common_fields(std::string_view name, std::string_view unit, double ours) {
  return {{"name", name},
          {"unit", unit},
          {"ours", ours},
          {"baseline", nullptr},
          {"baseline_name", nullptr},
          {"speedup", nullptr}};
}

/// Three digits, and no exponent for a large number.
std::string rounded(double value) {
  return std::abs(value) < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

std::string quantity(double value, std::string_view unit) {
  return fmt::format("{} {:<4}", rounded(value), unit);
}

}  // namespace

std::string json_line(const row& measured, const comparison& result) {
  auto line = common_fields(measured.name, measured.kind.unit, result.ours);
  line["baseline_name"] = measured.baseline_name;
  line["target"] = measured.counts ? nlohmann::ordered_json(measured.target) : nullptr;
  line["baseline_missing"] = !result.baseline;
  if (result.baseline) {
    line["baseline"] = result.baseline->figure;
    line["speedup"] = result.baseline->speedup;
    line["baseline_settings"] = result.baseline->settings;
  }
  if (!measured.worst_case.empty()) line["worst_case"] = measured.worst_case;
  if (measured.swept) {
    line["family"] = measured.family;
    line["operation"] = measured.swept->operation;
    line["bytes"] = measured.swept->bytes;
    line["network"] = measured.swept->network;
    line["ranks"] = measured.swept->ranks;
  }
  return line.dump();
}

std::string json_line(const cost& measured) {
  auto line = common_fields(measured.name, measured.unit, measured.ours);
  line["limit"] = measured.limit;
  return line.dump();
}

std::string json_line(const point& measured) {
  auto line = common_fields(measured.name, measured.unit, measured.ours);
  line["series"] = measured.series;
  line["at"] = measured.at;
  return line.dump();
}

std::string rows_heading() {
  return fmt::format(row_columns, "row", "Odeon     ", "baseline  ", "speedup", "target", "",
                     "against");
}

std::string table_line(const row& measured, const comparison& result) {
  const std::string ours = quantity(result.ours, measured.kind.unit);
  const std::string target = measured.counts ? fmt::format("{}", measured.target) : "-";
  if (!result.baseline) {
    return fmt::format(row_columns, measured.name, ours, "missing   ", "-", target, "",
                       fmt::format("{} (not installed)", measured.baseline_name));
  }
  const baseline_result& other = *result.baseline;
  const char* verdict = other.speedup >= measured.target ? "met" : "short";
  std::string against = fmt::format("{} ({})", measured.baseline_name, other.settings);
  if (!measured.worst_case.empty()) against += ", in " + measured.worst_case;
  return fmt::format(row_columns, measured.name, ours, quantity(other.figure, measured.kind.unit),
                     rounded(other.speedup), target, measured.counts ? verdict : "", against);
}

std::string costs_heading() {
  return fmt::format("{:<22} {:>6} {:>11}", "footprint", "Odeon", "limit");
}

std::string table_line(const cost& measured) {
  return fmt::format(
      "{:<22} {:>11} {:>11}  {}", measured.name, quantity(measured.ours, measured.unit),
      quantity(measured.limit, measured.unit), measured.ours <= measured.limit ? "within" : "over");
}

std::string points_heading() {
  return fmt::format("{:<8} {:<18} {:>9} {:>9}", "study", "series", "at", "figure");
}

std::string table_line(const point& measured) {
  return fmt::format("{:<8} {:<18} {:>9} {:>9} {}", measured.name, measured.series, measured.at,
                     rounded(measured.ours), measured.unit);
}

}  // namespace bench
