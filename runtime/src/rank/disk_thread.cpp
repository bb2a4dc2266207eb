#include "rank/disk_thread.hpp"

#include <unistd.h>

#include <csignal>

#include "launch/placement/affinity.hpp"

namespace odeon::detail {

void disk_thread::run(const cpu_list& cpus, callback work) {
  {
    const std::lock_guard guard{lock_};
    if (has_stopped_) return;
    if (!thread_.joinable()) thread_ = std::thread{[this, cpus] { serve(cpus); }};
    queue_.push_back(std::move(work));
  }
  wakeup_.notify_one();
}

void disk_thread::stop() noexcept {
  std::deque<callback> dropped;
  {
    const std::lock_guard guard{lock_};
    has_stopped_ = true;
    dropped.swap(queue_);
  }
  wakeup_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void disk_thread::serve(const cpu_list& cpus) {
  // With SIGXFSZ blocked, a file-size limit fails the write instead of ending the process.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  // If this fails it stays on the CPUs of the worker that started it.
  static_cast<void>(bind_this_thread(cpus));
  id_.store(gettid());
  for (;;) {
    std::unique_lock guard{lock_};
    wakeup_.wait(guard, [this] { return has_stopped_ || !queue_.empty(); });
    if (has_stopped_) return;
    callback next = std::move(queue_.front());
    queue_.pop_front();
    guard.unlock();
    next();
  }
}

}  // namespace odeon::detail
