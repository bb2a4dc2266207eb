#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::command {

/// Whether the launcher passes that signal on to the ranks. They are those that `mpirun` does.
bool is_for_ranks(int signal) noexcept;

/// Tells `process` of a signal, in a way that its reader can tell from the signal itself.
result<> relay_signal(pid_t process, int signal);

struct caught_signal {
  int number;
  bool is_relayed;
};

/// Turns SIGCHLD, the signals that ask a process to stop and those that are for the ranks into
/// input, for the rest of the process's life. After a `fork`, each process reads its own.
class signal_reader {
 public:
  signal_reader();

  /// Readable while a signal waits.
  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// It never blocks.
  [[nodiscard]] std::optional<caught_signal> next() const;

  /// Lets signals act as they did before, for a process about to `exec` or to end itself by one.
  void restore() const noexcept;

 private:
  sigset_t original_{};
  detail::unique_fd fd_;
};

/// Lets SIGTSTP act on a process that has a reader. It returns once the process is continued.
void suspend_this_process() noexcept;

/// As in "SIGKILL (Killed)".
std::string signal_name(int signal);

/// A status from `waitpid` as a shell reports it: the exit status, or 128 plus the signal.
int shell_status(int wait_status) noexcept;

}  // namespace odeon::command
