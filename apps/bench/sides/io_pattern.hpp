// What the two ranks of an I/O row write, whichever library they use.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "side.hpp"

namespace bench {

/// One rank's hyperslab of a dataset with three axes, and its elements, each of which is its own
/// index in the dataset.
struct io_pattern {
  using triple = std::array<std::uint64_t, 3>;
  enum class kind : std::uint8_t { records, strided, blocks, contiguous };

  /// 1 KiB.
  static constexpr std::uint64_t record = 128;

  static kind pick(std::span<char*> arguments) {
    const std::map<std::string_view, kind> kinds{{"records", kind::records},
                                                 {"strided", kind::strided},
                                                 {"blocks", kind::blocks},
                                                 {"contiguous", kind::contiguous}};
    return pick_workload(kinds, arguments);
  }

  io_pattern(kind which, std::uint64_t rank, std::uint64_t mebibytes)
      : is_one_by_one{which == kind::records}, elements_in_file{mebibytes << 17} {
    if (which == kind::blocks) {
      shape = {mebibytes, 256, 512};
      start = {0, 0, rank * 256};
      count = {mebibytes, 256, 256};
    } else if (which == kind::contiguous) {
      shape = {2, 1, elements_in_file / 2};
      start = {rank, 0, 0};
      count = {1, 1, shape[2]};
    } else {
      shape = {elements_in_file / 2 / record, 2, record};
      start = {0, rank, 0};
      count = {shape[0], 1, record};
    }
    elements.reserve(elements_in_file / 2);
    for (std::uint64_t z = start[0]; z < start[0] + count[0]; ++z)
      for (std::uint64_t y = start[1]; y < start[1] + count[1]; ++y)
        for (std::uint64_t x = start[2]; x < start[2] + count[2]; ++x)
          elements.push_back(static_cast<double>((z * shape[1] + y) * shape[2] + x));
  }

  /// Half of the file, which that rank reads back into `elements`.
  [[nodiscard]] triple half_start(std::uint64_t rank) const { return {rank * shape[0] / 2, 0, 0}; }
  [[nodiscard]] triple half_count() const { return {shape[0] / 2, shape[1], shape[2]}; }
  void verify_half(std::uint64_t rank) const {
    std::uint64_t index = rank * elements.size();
    verify(std::ranges::all_of(elements,
                               [&](double each) { return each == static_cast<double>(index++); }),
           "every element is in its place");
  }

  void print_rate(double seconds) const {
    print_figure(static_cast<double>(elements_in_file >> 17) / seconds, "MiB/s");
  }

  /// Whether each position along the first axis is a write of its own.
  bool is_one_by_one;
  std::uint64_t elements_in_file;
  triple shape{};
  triple start{};
  triple count{};
  std::vector<double> elements;
};

/// Each side writes a new file this often, and the best time counts. A virtual machine gives its
/// free pages back to its host, and so the first file's take three times as long.
inline constexpr int io_attempts = 2;

}  // namespace bench
