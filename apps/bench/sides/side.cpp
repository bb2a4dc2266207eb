#include "side.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace bench {

void print_figure(double value, std::string_view unit) {
  fmt::print("{:.9g} {}\n", value, unit);
}

void print_latency(const stopwatch& round_trip) {
  print_figure(round_trip.seconds() * 1e6, "us");
}

void print_rate(const stopwatch& operation, std::size_t messages) {
  print_figure(1e-6 * static_cast<double>(messages) / operation.seconds(), "M/s");
}

void print_bandwidth(const stopwatch& round_trip) {
  print_figure(2e-9 * bulk_bytes / round_trip.seconds(), "GB/s");
}

void print_copy_rate(const stopwatch& copy) {
  print_figure(1e-9 * bulk_bytes / copy.seconds(), "GB/s");
}

std::size_t heap_in_use() {
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void bind_to_cpu(int index) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) {
    throw std::system_error{errno, std::generic_category(), "sched_getaffinity"};
  }
  const int wanted = index % CPU_COUNT(&cpus);
  int seen = 0;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != wanted) CPU_CLR(cpu, &cpus);
  }
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
    throw std::system_error{errno, std::generic_category(), "binding to a CPU of its own"};
  }
}

int guarded(const std::function<int()>& body) {
  try {
    return body();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "{}: {}\n", program_invocation_short_name, failure.what());
    return 1;
  }
}

}  // namespace bench
