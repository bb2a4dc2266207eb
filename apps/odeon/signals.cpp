#include "signals.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace odeon::command {
namespace {

constexpr std::array signals_for_ranks{SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGTSTP, SIGCONT};

}  // namespace

bool is_for_ranks(int signal) noexcept {
  return std::ranges::count(signals_for_ranks, signal) != 0;
}

result<> relay_signal(pid_t process, int signal) {
  if (::sigqueue(process, SIGRTMIN, {.sival_int = signal}) == 0) return {};
  return detail::system_failure("cannot pass on " + signal_name(signal));
}

signal_reader::signal_reader() {
  // An inherited SIG_IGN would make the kernel discard the ranks' statuses.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));

  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGRTMIN}) sigaddset(&wanted, signal);
  for (const int signal : signals_for_ranks) sigaddset(&wanted, signal);
  // A blocked signal is queued even if ignored, which would defeat nohup.
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&wanted, SIGHUP);
  fd_ = detail::unique_fd{::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!fd_) throw detail::system_failure("cannot watch signals");

  // A closed standard error must not end the launcher before it has ended the job.
  sigaddset(&wanted, SIGPIPE);
  ::sigprocmask(SIG_BLOCK, &wanted, &original_);
}

std::optional<caught_signal> signal_reader::next() const {
  signalfd_siginfo details{};
  if (::read(fd(), &details, sizeof details) <= 0) return std::nullopt;
  const auto number = static_cast<int>(details.ssi_signo);
  const bool is_relayed = number == SIGRTMIN && is_for_ranks(details.ssi_int);
  return caught_signal{is_relayed ? details.ssi_int : number, is_relayed};
}

void signal_reader::restore() const noexcept {
  ::sigprocmask(SIG_SETMASK, &original_, nullptr);
}

void suspend_this_process() noexcept {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  static_cast<void>(std::raise(SIGTSTP));
  ::sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  ::sigprocmask(SIG_BLOCK, &stop, nullptr);
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("signal {}", signal);
  return fmt::format("SIG{} ({})", name, ::sigdescr_np(signal));
}

int shell_status(int wait_status) noexcept {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace odeon::command
