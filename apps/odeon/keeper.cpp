#include "keeper.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "children.hpp"
#include "odeon/runtime/detail/launch/failure_line.hpp"

namespace odeon::command {
namespace {

namespace launch = detail::launch;
using detail::unique_fd;

// How long ranks have to act on a signal before SIGKILL. A job must end within two seconds.
constexpr duration stop_grace = std::chrono::milliseconds{700};

// A rank that overruns its drain says so itself. This is for one that cannot, and for its exit.
constexpr duration drain_slack = std::chrono::seconds{2};

// A rank's links close before its process ends, so the survivors may be done before its status is
// known. One that is only silent may never end.
constexpr duration lost_rank_grace = std::chrono::seconds{2};

// How long the front may take to relay a signal, on a busy host.
constexpr duration longest_relay = std::chrono::seconds{2};

// Above the descriptors that shell scripts redirect by number.
constexpr int lowest_launcher_socket = 64;

time_point now() {
  return real_clock{}.now();
}

int poll_timeout(time_point limit) {
  if (limit == time_point::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - now());
  return std::max(0, static_cast<int>(left.count()));
}

bool export_number(const char* variable, int value) {
  return ::setenv(variable, std::to_string(value).c_str(), 1) == 0;
}

}  // namespace

keeper::keeper(int size, const signal_reader& signals, pid_t front, bool prints_json)
    : size_{size},
      signals_{signals},
      front_{front},
      prints_json_{prints_json},
      roster_{size, outcome_} {
  adopt_orphans();
}

keeper::~keeper() {
  kill_descendants();
}

std::size_t keeper::descriptors_for(int size) noexcept {
  // A launcher socket and a connection for each rank, and a few while one starts.
  constexpr int spare = 8;
  return static_cast<std::size_t>(std::max(2 * size, lowest_launcher_socket) + spare);
}

int keeper::run(const program& each, const rlimit& descriptors) {
  ranks_descriptors_ = descriptors;
  for (int rank = 0; rank < size_ && !outcome_.cause(); ++rank) {
    if (const int code = start(rank, each); code != 0) {
      complain(each.explain(code));
      return exec_status(code);
    }
    take_signals();
  }
  const auto is_awaited = [this](const auto& child) {
    return !roster_.is_written_off(child.second);
  };
  while (std::ranges::any_of(running_, is_awaited) && now() < outcome_.deadline()) {
    if (now() >= drain_deadline_ && !outcome_.cause())
      outcome_.add({exit_cause::kind::interrupted, -1, 128 + SIGTERM,
                    "the job did not end within drain_timeout and exit_grace of SIGTERM", now(),
                    true});
    step(outcome_.cause() ? outcome_.deadline() : drain_deadline_);
  }
  // A rank that the survivors lost may have said why it left.
  step(now());
  return outcome_.cause() ? end_in_failure() : end_in_order();
}

int keeper::end_in_order() {
  // Nothing that a lost rank does from now on changes the status.
  const bool all_died = !roster_.deaths().empty() && !roster_.anyone_finished();
  const int status = all_died ? roster_.deaths().front().status : roster_.status();
  const time_point limit = now() + lost_rank_grace;
  while (!running_.empty() && now() < limit) {
    step(limit);
    if (outcome_.cause() && outcome_.cause()->what == exit_cause::kind::interrupted)
      return end_in_failure();
  }
  for (const exit_cause::failure& death : roster_.deaths())
    detail::print_failure(death.rank, death.text, prints_json_);
  return status;
}

int keeper::end_in_failure() {
  const exit_cause::failure cause = *outcome_.cause();
  stop_ranks();
  // Last, because the write may block, and so that it is the last line that the user sees.
  detail::print_failure(cause.rank, cause.text, prints_json_);
  return cause.status;
}

int keeper::start(int rank, const program& each) {
  auto [ours, theirs] = *launch::make_launcher_socket();
  // A successful `exec` closes the pipe, and a failed one writes its reason there.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw detail::system_failure("cannot start a rank");
  const unique_fd from_child{ends[0]};
  unique_fd to_parent{ends[1]};

  int code = 0;
  const pid_t child = fork_tied(SIGKILL);
  if (child == 0) {
    code = become_rank(rank, each, theirs.get());
    ::_exit(::write(to_parent.get(), &code, sizeof code) < 0 ? 1 : exec_status(code));
  }
  running_.emplace(child, rank);
  roster_.set_launcher_socket(rank, std::move(ours));
  to_parent = {};
  return ::read(from_child.get(), &code, sizeof code) < 0 ? errno : code;
}

int keeper::become_rank(int rank, const program& each, int launcher_socket) const {
  if (rank != 0) {
    const unique_fd nothing{::open("/dev/null", O_RDONLY)};
    if (!nothing || ::dup2(nothing.get(), STDIN_FILENO) < 0) return errno;
  }
  const int inherited = ::fcntl(launcher_socket, F_DUPFD, lowest_launcher_socket);
  if (inherited < 0 || !export_number(launch::socket_variable, inherited) ||
      !export_number(launch::rank_variable, rank) || !export_number(launch::size_variable, size_))
    return errno;
  // A program that uses `select` relies on the usual limit. One that uses Odeon raises its own.
  if (::setrlimit(RLIMIT_NOFILE, &ranks_descriptors_) != 0) return errno;
  signals_.restore();
  return each.exec();
}

void keeper::step(time_point limit) {
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}};
  for (int rank = 0; rank < size_; ++rank)
    for (const pollfd& each : roster_.interests(rank)) watched.push_back(each);
  if (::poll(watched.data(), watched.size(), poll_timeout(limit)) < 0 && errno != EINTR)
    throw detail::system_failure("cannot wait for the ranks");

  for (int rank = 0; rank < size_; ++rank) {
    const pollfd* pair = &watched[1 + (2 * static_cast<std::size_t>(rank))];
    if (pair[0].revents != 0 || pair[1].revents != 0) roster_.serve(rank);
  }
  take_signals();
}

void keeper::take_signals() {
  // Ctrl-C reaches the ranks too. If one has died of it, it is pending here by the next read.
  while (const std::optional<caught_signal> caught = signals_.next()) {
    const int signal = caught->number;
    if (signal == SIGCHLD) {
      reap();
      continue;
    }
    if (is_for_ranks(signal)) {
      forward(*caught);
      continue;
    }
    const bool has_front = ::getppid() == front_;
    if (signal == SIGTERM && has_front && start_drain()) continue;
    stop_signal_ = signal;
    const std::string text = has_front ? "the job was stopped by " + signal_name(signal)
                                       : "the job's launcher was killed";
    outcome_.add({exit_cause::kind::interrupted, -1, 128 + signal, text, now(), true});
  }
}

void keeper::forward(caught_signal signal) {
  // One that comes here directly was sent to the whole process group, so the ranks have it already.
  if (!signal.is_relayed) {
    seen_directly_[signal.number] = now();
    return;
  }
  const auto seen = seen_directly_.extract(signal.number);
  // A second SIGCONT does no harm, and a missing one leaves the job stopped.
  if (seen && now() - seen.mapped() < longest_relay && signal.number != SIGCONT) return;
  for (const auto& [child, rank] : running_) ::kill(child, signal.number);
}

bool keeper::start_drain() {
  // A signal to all processes comes twice: directly, and by way of the front.
  if (drain_deadline_ != time_point::max()) return true;
  for (int rank = 0; rank < size_; ++rank) roster_.serve(rank);
  const std::optional<duration> limit = roster_.drain_limit();
  if (!limit) return false;
  roster_.ask_to_stop();
  drain_deadline_ = now() + *limit + drain_slack;
  return true;
}

void keeper::reap() {
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;)
    if (const auto rank = running_.extract(child)) roster_.exited(rank.mapped(), status);
}

void keeper::stop_ranks() {
  for (const auto& [child, rank] : running_) ::kill(child, stop_signal_);
  const time_point limit = now() + stop_grace;
  while (!running_.empty() && now() < limit) step(limit);
  kill_descendants();
}

}  // namespace odeon::command
