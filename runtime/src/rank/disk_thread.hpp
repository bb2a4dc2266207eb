#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "odeon/fabric/detail/base/callback.hpp"
#include "odeon/runtime/detail/launch/topology.hpp"

namespace odeon::detail {

/// Runs blocking work in order, on a thread that starts with the first. Any thread may call it.
class disk_thread {
 public:
  disk_thread() = default;
  disk_thread(const disk_thread&) = delete;
  disk_thread& operator=(const disk_thread&) = delete;
  ~disk_thread() { stop(); }

  /// The first call decides where the thread may run.
  void run(const cpu_list& cpus, callback work);
  /// Waits for the work that has begun. All other work, now or later, is destroyed.
  void stop() noexcept;

  /// The kernel's, or 0 before it runs.
  [[nodiscard]] int id() const noexcept { return id_.load(); }

 private:
  void serve(const cpu_list& cpus);

  std::mutex lock_;
  std::condition_variable wakeup_;
  std::deque<callback> queue_;
  bool has_stopped_ = false;
  std::atomic<int> id_{0};
  std::thread thread_;
};

}  // namespace odeon::detail
