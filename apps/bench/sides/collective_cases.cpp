#include "collective_cases.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

namespace bench {
namespace {

constexpr auto operations = std::to_array<collective_case>({
    {"barrier", "barrier", collective::barrier},
    {"allreduce", "reductions", collective::allreduce},
    {"reduce", "reductions", collective::reduce},
    {"reduce-scatter", "reductions", collective::reduce_scatter},
    {"scan", "reductions", collective::scan},
    {"broadcast", "movements", collective::broadcast},
    {"gather", "movements", collective::gather},
    {"scatter", "movements", collective::scatter},
    {"allgather", "movements", collective::allgather},
    {"alltoall", "movements", collective::alltoall},
    {"value-broadcast", "by-value", collective::broadcast},
    {"value-allreduce", "by-value", collective::allreduce},
    {"value-reduce", "by-value", collective::reduce},
    {"value-gather", "by-value", collective::gather},
    {"value-allgather", "by-value", collective::allgather},
    {"value-alltoallv", "by-value", collective::alltoall},
    {"value-echo", "by-value", collective::echo},
});

bool is_named(const collective_case& operation, std::string_view word) {
  return word == operation.name || word == operation.family;
}

[[noreturn]] void refuse(const std::string& word) {
  std::string text = '"' + word +
                     "\" is not a size of whole doubles up to 1024M (8, 64K, 16M), a time (50ms), "
                     "a family (reductions, movements, by-value) or one of:";
  for (const collective_case& each : operations) text.append(" ").append(each.name);
  throw std::invalid_argument{text};
}

}  // namespace

collective_sweep::collective_sweep(std::span<const std::string> words) {
  std::vector<std::string_view> names;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    if (std::ranges::any_of(operations, [&](const auto& each) { return is_named(each, word); })) {
      names.emplace_back(word);
      continue;
    }
    unsigned number = 0;
    const char* const end = word.data() + word.size();
    const std::string_view unit{std::from_chars(word.data(), end, number).ptr, end};
    const int shift = unit == "M" ? 20 : unit == "K" ? 10 : 0;
    const std::size_t bytes = std::size_t{number} << shift;
    if (number == 0) refuse(word);
    if (unit == "ms") {
      time_per_case = std::chrono::milliseconds{number};
    } else if ((unit.empty() || shift != 0) && bytes % sizeof(double) == 0 && bytes <= 1 << 30) {
      sizes.push_back(bytes);
    } else {
      refuse(word);
    }
  }
  if (sizes.empty()) sizes = {8, 1 << 10, 64 << 10, 1 << 20, 16 << 20};

  for (collective_case next : operations) {
    const auto selects = [&](std::string_view name) { return is_named(next, name); };
    if (!names.empty() && std::ranges::none_of(names, selects)) continue;
    if (next.kind == collective::barrier) {
      cases.push_back(next);
      continue;
    }
    for (const std::size_t bytes : sizes) {
      next.bytes = bytes;
      cases.push_back(next);
    }
  }
}

}  // namespace bench
