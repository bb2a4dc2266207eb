#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <string_view>

namespace kmer {

/// Rank 0's progress, twice a second, if standard error is a terminal. It erases itself at the end.
class progress_line {
 public:
  explicit progress_line(odeon::runtime& rt)
      : rt_{rt}, wanted_{rt.rank() == 0 && isatty(STDERR_FILENO) != 0}, due_{rt.now() + period} {}
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() {
    if (shown_) static_cast<void>(std::fputs(erase, stderr));
  }

  void show(std::string_view file, std::uint64_t kmers) {
    if (!wanted_ || rt_.now() < due_) return;
    fmt::print(stderr, "{}{} million k-mers, reading {}", erase, kmers / 1'000'000, file);
    due_ = rt_.now() + period;
    shown_ = true;
  }

 private:
  static constexpr std::chrono::milliseconds period{500};
  static constexpr const char* erase = "\r\033[K";

  odeon::runtime& rt_;
  bool wanted_;
  bool shown_ = false;
  odeon::time_point due_;
};

}  // namespace kmer
