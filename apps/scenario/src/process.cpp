#include "process.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace odeon::scenario {

line::~line() {
  ::close(descriptor_);
}

void line::send(const value& next, bool may_block) {
  const std::string bytes = encode(next);
  const std::uint64_t size = bytes.size();
  unsent_.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
  push(may_block);
}

void line::push(bool may_block) {
  std::string_view rest = unsent_;
  while (!rest.empty()) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(),
                                MSG_NOSIGNAL | (may_block ? 0 : MSG_DONTWAIT));
    if (sent < 0 && errno == EAGAIN) break;
    if (sent >= 0 || errno != EINTR)
      rest.remove_prefix(sent >= 0 ? static_cast<std::size_t>(sent) : rest.size());
  }
  unsent_.erase(0, unsent_.size() - rest.size());
}

std::optional<value> line::receive(bool may_block) {
  for (std::array<char, 1 << 16> more;;) {
    const std::string_view rest = std::string_view{arrived_}.substr(taken_);
    if (std::uint64_t size = 0; rest.size() >= sizeof size) {
      std::memcpy(&size, rest.data(), sizeof size);
      if (rest.size() - sizeof size >= size) {
        taken_ += sizeof size + size;
        return decode(rest.substr(sizeof size, size));
      }
    }
    arrived_.erase(0, std::exchange(taken_, 0));
    const ssize_t got = ::recv(descriptor_, more.data(), more.size(), may_block ? 0 : MSG_DONTWAIT);
    if (got > 0) {
      arrived_.append(more.data(), static_cast<std::size_t>(got));
    } else if (got == 0 || errno != EINTR) {
      has_ended_ = got == 0 || errno != EAGAIN;
      return std::nullopt;
    }
  }
}

child::child(const std::function<int(line&)>& body) {
  std::array<int, 2> ends{};
  const pid_t parent = ::getpid();
  std::fflush(nullptr);
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) id_ = ::fork();
  if (id_ < 0) throw std::system_error{errno, std::generic_category(), "cannot start a process"};
  ::close(ends[id_ == 0 ? 0 : 1]);
  line_.emplace(ends[id_ == 0 ? 1 : 0]);
  if (id_ != 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // No exception may take it into the parent's code.
  const int status = ::getppid() != parent ? 1 : [&]() noexcept { return body(*line_); }();
  std::fflush(nullptr);
  ::_exit(status);
}

child::~child() {
  signal(SIGKILL);
  reap();
}

void child::signal(int number) const {
  if (!status_) ::kill(id_, number);
}

void child::stop() const {
  signal(SIGSTOP);
  siginfo_t how{};
  if (!status_) ::waitid(P_PID, static_cast<id_t>(id_), &how, WSTOPPED | WEXITED | WNOWAIT);
}

int child::reap() {
  int how = 0;
  while (!status_)
    if (::waitpid(id_, &how, 0) >= 0 || errno != EINTR)
      status_ = WIFSIGNALED(how) ? -WTERMSIG(how) : WEXITSTATUS(how);
  return *status_;
}

std::string signal_name(int number) {
  const char* const name = sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

}  // namespace odeon::scenario
