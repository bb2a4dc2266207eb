#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace bench {

/// A program, looked up in `PATH`, and its arguments. No shell sees them.
struct command {
  std::vector<std::string> words;
  /// `NAME=VALUE`, on top of this process's environment without its `ODEON_*` settings.
  std::vector<std::string> environment{};

  /// A copy with more arguments.
  [[nodiscard]] command with(const std::vector<std::string>& more) const;
};

struct outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
  double seconds = 0;  ///< From start to exit.
  long peak_kib = 0;   ///< The largest resident set of the program, or of one of its children.
};

/// Runs a program to its end, with no input. Throws if it cannot start, or outlasts `timeout`.
outcome run(const command& program, std::chrono::milliseconds timeout = std::chrono::minutes{1});

/// Like `run`, and throws the program's own complaint unless it succeeds.
outcome run_checked(const command& program);

/// Whether a program exists, at a path or in `PATH`.
bool installed(const std::string& program);

}  // namespace bench
