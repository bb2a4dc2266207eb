// The baseline of a put on shared memory: odeon-bench-memcpy bandwidth.

#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "side.hpp"

int main() {
  return bench::guarded([] {
    bench::bind_to_cpu(0);
    std::vector<std::uint64_t> data(bench::bulk_bytes / sizeof(std::uint64_t));
    std::iota(data.begin(), data.end(), 0);
    std::vector<std::uint64_t> target(data.size());
    bench::stopwatch watch;
    while (const auto copies = watch.next_batch()) {
      for (std::uint64_t i = 0; i < copies; ++i) {
        data.back() = i;
        std::memcpy(target.data(), data.data(), bench::bulk_bytes);
        // Or the compiler may keep only the last copy.
        asm volatile("" : : "r"(target.data()) : "memory");
      }
    }
    bench::verify(target == data, "the last copy is there");
    bench::print_copy_rate(watch);
    return 0;
  });
}
