#include "launch/setting_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

namespace odeon::detail {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t scale;
};

// Each list starts with the units that `show_quantity` prefers.
constexpr auto size_units = std::to_array<unit>({{"TiB", 1ULL << 40},
                                                 {"GiB", 1ULL << 30},
                                                 {"MiB", 1ULL << 20},
                                                 {"KiB", 1ULL << 10},
                                                 {"B", 1},
                                                 {"", 1},
                                                 {"kB", 1'000},
                                                 {"KB", 1'000},
                                                 {"MB", 1'000'000},
                                                 {"GB", 1'000'000'000},
                                                 {"TB", 1'000'000'000'000}});
constexpr auto time_units = std::to_array<unit>({{"h", 3'600'000'000'000},
                                                 {"min", 60'000'000'000},
                                                 {"s", 1'000'000'000},
                                                 {"ms", 1'000'000},
                                                 {"us", 1'000},
                                                 {"ns", 1}});

// A double holds every whole number up to here: 8 PiB, or 104 days.
constexpr double largest_quantity = 0x1p53;

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

error expected(std::string_view what) {
  return {errc::invalid_argument, fmt::format("expected {}", what)};
}

std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const unit> units) {
  text = trim(text);
  const char* end = text.data() + text.size();
  double number = 0;
  const auto [rest, status] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  if (status != std::errc{}) return std::nullopt;
  if (text == "0") return 0;

  const auto found = std::ranges::find(units, trim({rest, end}), &unit::name);
  if (found == units.end()) return std::nullopt;
  const double scaled = std::round(number * static_cast<double>(found->scale));
  if (std::isnan(scaled) || scaled < 0 || scaled > largest_quantity) return std::nullopt;
  return static_cast<std::uint64_t>(scaled);
}

template <class Count>
std::string show_quantity(Count count, std::span<const unit> units) {
  if (count == 0) return "0";
  const auto exact = std::ranges::find_if(
      units, [count](const unit& each) { return count % static_cast<Count>(each.scale) == 0; });
  return fmt::format("{}{}", count / static_cast<Count>(exact->scale), exact->name);
}

}  // namespace

result<> parse_value(std::string_view text, int& value) {
  text = trim(text);
  const char* end = text.data() + text.size();
  int number = 0;
  const auto [rest, status] = std::from_chars(text.data(), end, number);
  if (status == std::errc::result_out_of_range) return expected("a smaller number");
  if (status != std::errc{} || rest != end) return expected("a whole number");
  value = number;
  return {};
}

result<> parse_value(std::string_view text, bool& value) {
  text = trim(text);
  const bool yes = text == "true" || text == "on" || text == "yes" || text == "1";
  const bool no = text == "false" || text == "off" || text == "no" || text == "0";
  if (!yes && !no) return expected("true or false");
  value = yes;
  return {};
}

result<> parse_value(std::string_view text, std::string& value) {
  value = trim(text);
  return {};
}

result<> parse_value(std::string_view text, std::size_t& value) {
  const auto bytes = parse_quantity(text, size_units);
  if (!bytes) return expected("a size such as 4096, 512KiB or 64MiB");
  value = *bytes;
  return {};
}

result<> parse_value(std::string_view text, duration& value) {
  const auto nanoseconds = parse_quantity(text, time_units);
  if (!nanoseconds) return expected("a duration such as 500ms, 5s or 2min");
  value = std::chrono::nanoseconds{static_cast<std::int64_t>(*nanoseconds)};
  return {};
}

std::string show_value(int value) {
  return std::to_string(value);
}

std::string show_value(bool value) {
  return value ? "true" : "false";
}

std::string show_value(const std::string& value) {
  return value;
}

std::string show_value(std::size_t value) {
  return show_quantity(value, size_units);
}

std::string show_value(duration value) {
  return show_quantity(std::chrono::nanoseconds{value}.count(), time_units);
}

}  // namespace odeon::detail
