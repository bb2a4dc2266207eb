#include "process_pair.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>

namespace bench {
namespace {

constexpr unsigned lifetime_seconds = 30;
constexpr std::size_t max_exchange = 4096;

template <class Status>
Status checked(Status status, const char* call) {
  if (status < 0) throw std::system_error{errno, std::generic_category(), call};
  return status;
}

}  // namespace

process_pair::process_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  follower_ = checked(fork(), "fork");
  socket_ = rank() == 0 ? ends[0] : ends[1];
  close(rank() == 0 ? ends[1] : ends[0]);
  if (rank() == 1) prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(lifetime_seconds);
}

process_pair::~process_pair() {
  close(socket_);
}

std::vector<std::byte> process_pair::exchange(std::span<const std::byte> mine) const {
  checked(send(socket_, mine.data(), mine.size(), MSG_NOSIGNAL), "writing to the other process");
  std::vector<std::byte> theirs(max_exchange);
  const auto size = checked(recv(socket_, theirs.data(), theirs.size(), 0), "recv");
  if (size == 0) throw std::runtime_error{"the other process has gone"};
  theirs.resize(static_cast<std::size_t>(size));
  return theirs;
}

void process_pair::meet() const {
  static_cast<void>(exchange(std::array<std::byte, 1>{}));
}

void process_pair::join() const {
  if (rank() == 1) return;
  int status = 0;
  checked(waitpid(follower_, &status, 0), "waitpid");
  if (status != 0) throw std::runtime_error{"the other process failed"};
}

}  // namespace bench
