#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "odeon/fabric/detail/posix.hpp"

namespace odeon::command {

/// Turns SIGCHLD and the signals that ask a process to stop into input, for the rest of the
/// process's life. After a `fork`, each process reads its own.
class signal_reader {
 public:
  signal_reader();

  /// Readable while a signal waits.
  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// It never blocks.
  [[nodiscard]] std::optional<int> next() const;

  /// Lets signals act as they did before, for a process about to `exec` or to end itself by one.
  void restore() const noexcept;

 private:
  sigset_t original_{};
  detail::unique_fd fd_;
};

/// As in "SIGKILL (Killed)".
std::string signal_name(int signal);

/// A status from `waitpid` as a shell reports it: the exit status, or 128 plus the signal.
int shell_status(int wait_status) noexcept;

}  // namespace odeon::command
