// What the programs that measure one side of a row have in common. Each takes the name of a
// workload, checks its results, and prints its figure as a line "VALUE UNIT".

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "stopwatch.hpp"

namespace bench {

/// The size of a message in a bandwidth row.
inline constexpr std::size_t bulk_bytes = std::size_t{1} << 20;

void print_figure(double value, std::string_view unit);
void print_latency(const stopwatch& round_trip);
/// One of the stopwatch's operations has that many messages.
void print_rate(const stopwatch& operation, std::size_t messages = 1);
/// A round trip moves `bulk_bytes` each way.
void print_bandwidth(const stopwatch& round_trip);
/// A copy moves them once.
void print_copy_rate(const stopwatch& copy);

/// Throws unless a workload's result is right.
inline void verify(bool right, const char* expectation) {
  if (!right) [[unlikely]]
    throw std::runtime_error{std::string{"wrong result: expected that "} + expectation};
}

/// 0 + 1 + ... + (count - 1): what the receiver of a numbered stream must add up to.
constexpr std::uint64_t sum_below(std::uint64_t count) {
  return count * (count - 1) / 2;
}

/// In bytes.
std::size_t heap_in_use();

/// Binds the calling thread to the `index`th CPU that it is allowed, counting round.
void bind_to_cpu(int index);

/// The entry of `table` that the first argument names. Throws an error that lists the names.
template <class Table>
const auto& pick_workload(const Table& table, std::span<char*> arguments) {
  std::string names;
  for (const auto& [name, workload] : table) {
    if (arguments.size() > 1 && name == arguments[1]) return workload;
    names.append(" ").append(name);
  }
  throw std::invalid_argument{"the first argument must be one of:" + names};
}

/// Returns the exit status of `body`, or reports its exception and returns 1.
int guarded(const std::function<int()>& body);

}  // namespace bench
