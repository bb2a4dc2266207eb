#pragma once

#include <algorithm>
#include <csignal>
#include <sstream>

#include "jobs/jobs.hpp"
#include "support/paths.hpp"

namespace odeon::test {

/// A job of the probe, whose log comes with its output.
class service {
 public:
  explicit service(const words& launcher, const std::string& mode = "serve")
      : job_{words{"sh", "-c", R"(exec "$@" 2>&1)", "sh"} + launcher +
             words{probe_path("operation_probe"), mode}} {}

  /// Waits for a line that has `mark`, and gives what follows that.
  std::string await_text(std::string_view mark) {
    for (;; ++seen_)
      for (const std::string& line : job_.await_lines(seen_))
        if (contains(line, mark)) return line.substr(line.find(mark) + mark.size());
  }

  pid_t await_rank(int rank) {
    return std::stoi(await_text("serving " + std::to_string(rank) + ' '));
  }

  std::string address() {
    const std::string rest = await_text("serving 0 ");
    return rest.substr(rest.find(' ') + 1);
  }

  std::string metrics_address(int rank) {
    return await_text("rank " + std::to_string(rank) + ": metrics at ");
  }

  [[nodiscard]] pid_t pid() const noexcept { return job_.pid(); }
  outcome finish() { return job_.finish(); }
  outcome stop() {
    ::kill(pid(), SIGTERM);
    return finish();
  }

 private:
  process job_;
  std::size_t seen_ = 1;
};

inline void check_drained(const outcome& ended, long ranks) {
  BOOST_TEST((ended.status == 0 && std::ranges::count(sorted_lines(ended.out), "drained") == ranks),
             ended);
}

}  // namespace odeon::test
