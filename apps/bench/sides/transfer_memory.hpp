#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "side.hpp"

namespace bench {

/// The 256 MiB that rank 0 sends to rank 1 again and again, and the checks on them.
class transfer_memory {
 public:
  explicit transfer_memory(int rank) : sends_{rank == 0} {
    if (sends_) std::iota(words.begin(), words.end(), std::uint64_t{0});
  }

  void before() {
    ++round_;
    if (sends_) words.front() = words.back() = round_;
  }

  void after() const {
    verify(words.front() == round_ && words.back() == round_, "this round's data has come");
  }

  void finish(const stopwatch& transfer) const {
    for (std::size_t i = 1; i + 1 < words.size(); ++i) verify(words[i] == i, "the data is intact");
    if (sends_) print_figure(1e-9 * bytes / transfer.seconds(), "GB/s");
  }

  static constexpr std::size_t bytes = std::size_t{256} << 20;
  std::vector<std::uint64_t> words = std::vector<std::uint64_t>(bytes / sizeof(std::uint64_t));

 private:
  bool sends_;
  std::uint64_t round_ = 0;
};

}  // namespace bench
