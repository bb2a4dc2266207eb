// `odeon run` is two processes: the front, which the user started, and its child the keeper, which
// is the ranks' parent. SIGKILL leaves no chance to clean up, so each does that for the other.
// All stay in one process group, where the terminal treats them as one job.

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <span>

#include "children.hpp"
#include "commands.hpp"
#include "keeper.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/runtime/detail/launch/settings.hpp"

namespace odeon::command {
namespace {

/// Ranks get what was checked here, even if the file is a pipe or changes.
void export_settings(const config& settings, const std::vector<std::string_view>& given) {
  ::unsetenv(detail::config_variable);
  for (const detail::setting& each : detail::all_settings()) {
    if (std::ranges::count(given, each.name) == 0) continue;
    if (::setenv(each.variable().c_str(), each.show(settings).c_str(), 1) != 0)
      throw detail::system_failure("cannot set " + each.variable());
  }
}

void pass_on(int signal, pid_t child) {
  if (signal == SIGCHLD) return;
  // A keeper that was stopped reads no relay.
  if (!is_for_ranks(signal) || signal == SIGCONT) ::kill(child, signal);
  if (!is_for_ranks(signal)) return;
  if (const result<> relayed = relay_signal(child, signal); !relayed)
    complain(relayed.error().what());
  if (signal == SIGTSTP) suspend_this_process();
}

/// Killing `odeon` by name then spares the process that cleans up, and a signal for the ranks is
/// not taken for one that the whole process group got. The arguments stay, so that a pattern which
/// matches the ranks matches the keeper too.
void rename_as_keeper() {
  constexpr std::string_view name = "job-keeper";
  ::prctl(PR_SET_NAME, name.data());
  // `pkill -f` reads the command line, whose first word can change but not grow.
  const std::span first_word{program_invocation_name, std::strlen(program_invocation_name)};
  std::ranges::fill(first_word, ' ');
  name.copy(first_word.data(), first_word.size());
}

/// Passes signals on to the keeper until it ends, and returns the job's status.
int follow(pid_t child, const signal_reader& signals) {
  int status = 0;
  bool interrupted = false;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    pollfd watched{signals.fd(), POLLIN, 0};
    ::poll(&watched, 1, -1);
    while (const std::optional<caught_signal> signal = signals.next()) {
      pass_on(signal->number, child);
      interrupted = interrupted || signal->number == SIGINT;
    }
  }
  if (WIFSIGNALED(status)) {
    complain("the job's keeper was killed by " + signal_name(WTERMSIG(status)));
    kill_descendants();
  }
  if (interrupted) {
    // A shell goes on with its script unless its child dies of the SIGINT.
    static_cast<void>(std::raise(SIGINT));
    signals.restore();
  }
  return shell_status(status);
}

}  // namespace

int run(int ranks, const config& settings, const std::vector<std::string_view>& given,
        const std::vector<std::string>& words) {
  const result<program> found = program::find(words);
  if (!found) {
    complain(found.error().what());
    return exec_status(ENOENT);
  }
  export_settings(settings, given);

  const rlimit descriptors = detail::raise_descriptor_limit();
  detail::require_descriptors(keeper::descriptors_for(ranks),
                              fmt::format("a job of {} ranks", ranks))
      .value();

  const signal_reader signals;
  adopt_orphans();
  const pid_t front = ::getpid();
  if (const pid_t child = fork_tied(SIGTERM); child != 0) return follow(child, signals);
  rename_as_keeper();
  return keeper{ranks, signals, front, settings.log_format == "json"}.run(*found, descriptors);
}

}  // namespace odeon::command
