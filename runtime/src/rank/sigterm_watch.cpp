#include "rank/sigterm_watch.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>

#include "launch/launchers.hpp"
#include "launch/this_process.hpp"
#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {
namespace {

/// A handler has no other way to its watch. The bell is never closed, since one may be ringing it.
struct sigterm_bell {
  std::atomic<int> fd{-1};
  std::atomic<pid_t> owner{0};
};

sigterm_bell& the_bell() noexcept {
  static constinit sigterm_bell bell;
  return bell;
}

void ring_on_sigterm(int signal) {
  const int saved = errno;
  if (the_bell().owner.load() == ::getpid()) {
    ::eventfd_write(the_bell().fd.load(), 1);
  } else {
    // A forked child shares the bell, and is no part of the service.
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
  errno = saved;
}

}  // namespace

sigterm_watch::sigterm_watch(duties given) : duties_{std::move(given)} {
  sigterm_bell& bell = the_bell();
  if (bell.owner.load() != ::getpid()) {
    const int fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0) throw system_failure("cannot watch for SIGTERM");
    bell.fd.store(fd);
    bell.owner.store(::getpid());
  }
  eventfd_t from_an_earlier_job = 0;
  ::eventfd_read(bell.fd.load(), &from_an_earlier_job);

  struct sigaction action{};
  action.sa_handler = ring_on_sigterm;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGTERM, &action, &old_action_);
}

sigterm_watch::~sigterm_watch() {
  finish();
  const bool would_kill =
      old_action_.sa_handler == SIG_DFL || old_action_.sa_handler == linger_then_die;
  if (!has_drained_ || !would_kill) ::sigaction(SIGTERM, &old_action_, nullptr);
}

int sigterm_watch::start(int word) {
  const signals_blocked for_the_thread;
  std::promise<int> named;
  std::future<int> id = named.get_future();
  thread_ = std::jthread{[this, word, named = std::move(named)]() mutable {
    named.set_value(::gettid());
    watch(word);
  }};
  return id.get();
}

void sigterm_watch::finish() noexcept {
  if (!thread_.joinable()) return;
  finishing_.set_value();
  ::eventfd_write(the_bell().fd.load(), 1);
  thread_.join();
}

void sigterm_watch::watch(int word) {
  std::array watched{pollfd{the_bell().fd.load(), POLLIN, 0}, pollfd{word, POLLIN, 0}};
  while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) continue;
  if (finished_.wait_for(duration::zero()) == std::future_status::ready) return;
  duties_.stop();
  if (finished_.wait_for(duties_.limit) == std::future_status::timeout) duties_.give_up();
}

}  // namespace odeon::detail
