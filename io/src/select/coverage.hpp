#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "select/layout.hpp"

namespace odeon::io::detail {

/// Which of some elements have been written, a bit each.
class coverage {
 public:
  void reset(std::uint64_t elements) { words_.assign(divide_up(elements, 64), 0); }

  /// At least one.
  void add(std::uint64_t begin, std::uint64_t end) noexcept {
    const std::uint64_t first = begin / 64;
    const std::uint64_t last = (end - 1) / 64;
    const std::uint64_t from_begin = all << begin % 64;
    const std::uint64_t to_end = all >> (63 - (end - 1) % 64);
    words_[first] |= first == last ? from_begin & to_end : from_begin;
    if (first == last) return;
    std::fill(&words_[first + 1], &words_[last], all);
    words_[last] |= to_end;
  }

  /// The first run of those that have been written, or have not, within the interval. If there is
  /// none, it is empty and at the interval's end.
  [[nodiscard]] interval next_run(const interval& within, bool written = true) const noexcept {
    const std::uint64_t begin = find(within, written);
    return {begin, find({begin, within.end}, !written)};
  }

  /// Of those elements alone.
  [[nodiscard]] coverage part(const interval& some) const {
    coverage cut;
    cut.reset(some.end - some.begin);
    for (interval run = next_run(some); run.begin < run.end; run = next_run({run.end, some.end}))
      cut.add(run.begin - some.begin, run.end - some.begin);
    return cut;
  }

  [[nodiscard]] const std::vector<std::uint64_t>& words() const noexcept { return words_; }

 private:
  static constexpr std::uint64_t all = ~std::uint64_t{0};

  [[nodiscard]] std::uint64_t find(const interval& within, bool written) const noexcept {
    for (std::uint64_t at = within.begin; at < within.end; at = (at / 64 + 1) * 64) {
      const std::uint64_t bits = (written ? words_[at / 64] : ~words_[at / 64]) >> at % 64;
      if (bits != 0)
        return std::min(within.end, at + static_cast<std::uint64_t>(std::countr_zero(bits)));
    }
    return within.end;
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace odeon::io::detail
