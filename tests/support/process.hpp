#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace odeon::test {

using words = std::vector<std::string>;

/// What a process and its descendants did.
struct outcome {
  int status = 0;  ///< As a shell gives it: 128 plus the signal for one that was killed.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const outcome& ended);

/// A program in a process group of its own, which is killed if the test leaves early. Every wait
/// throws, with the output so far, once the process has run for its `limit`.
class process {
 public:
  /// No shell reads `command`. To set variables, begin it with `env`.
  explicit process(const words& command, std::string_view input = {},
                   std::chrono::minutes limit = std::chrono::minutes{1});
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }

  /// Waits for `count` lines of standard output, and returns them sorted.
  words await_lines(std::size_t count);

  /// Waits until it has exited and its output has ended. Descendants inherit the output, so none
  /// of them is left either.
  outcome finish();

 private:
  /// Returns false once both streams have ended.
  bool read_more();

  pid_t pid_ = -1;
  std::array<std::unique_ptr<std::FILE, int (*)(std::FILE*)>, 2> streams_;
  std::chrono::steady_clock::time_point deadline_;
  outcome seen_;
};

inline outcome run(const words& command, std::string_view input = {}) {
  return process{command, input}.finish();
}

words operator+(words first, const words& second);

/// The whole lines of `text`, sorted: ranks print in any order.
words sorted_lines(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace odeon::test
