#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

/// Whether a worker polls, and so whether it sleeps in the fabric.
enum class watch_duty : std::uint8_t { shared, always, never };

/// Puts idle workers to sleep and wakes them. A worker is busy, searching or asleep. While any is
/// asleep, another is searching, or else one sleeper is the watcher: it holds the scheduler's
/// persona and sleeps in the fabric. So an idle rank always hears the network. Unless the duty is
/// shared, one thread has it or none does. That may be one more than the workers, which takes no
/// job.
///
/// Whoever adds work does so with a sequentially consistent write, then calls this; a sleeper
/// announces itself likewise, then looks for work once more. One of the two sees the other.
class sleep_control {
 public:
  sleep_control(int workers, bool shared_duty, fabric::endpoint& endpoint);

  /// By the worker itself.
  void start_searching() noexcept { searching_.fetch_add(1); }
  void stop_searching() noexcept {
    if (searching_.fetch_sub(1) == 1 && sleeping_.load() != 0 && shared_duty_)
      wake_unless_watched();
  }

  /// By a searching worker, which is searching again afterwards. `last_look` says whether there is
  /// work after all, and `watch` sleeps in the fabric.
  void sleep(int worker, watch_duty duty, persona_core& scheduler,
             const std::function<bool()>& last_look, const std::function<void()>& watch);

  /// There is a job that any worker could take. Any thread, as are the rest.
  void offer_work() noexcept {
    if (sleeping_.load() != 0 && searching_.load() == 0) wake_one();
  }

  [[nodiscard]] bool any_asleep() const noexcept { return sleeping_.load() != 0; }
  [[nodiscard]] bool has_watcher() const noexcept { return watcher_.load() >= 0; }
  [[nodiscard]] bool is_watcher(int worker) const noexcept { return watcher_.load() == worker; }
  void wake(int worker) noexcept;
  void wake_watcher() noexcept;

  [[nodiscard]] std::uint64_t sleeps() const noexcept { return sleeps_.load(); }

 private:
  struct bed {
    std::atomic<bool> occupied{false};
    std::condition_variable bell;
  };

  void wake_one() noexcept;
  void wake_unless_watched() noexcept;
  /// Under the lock.
  void rouse(int worker) noexcept;

  fabric::endpoint& endpoint_;
  int workers_;
  bool shared_duty_;
  alignas(64) std::atomic<int> searching_{0};
  alignas(64) std::atomic<int> sleeping_{0};
  std::atomic<int> watcher_{-1};
  std::atomic<std::uint64_t> sleeps_{0};
  std::mutex lock_;
  std::vector<bed> beds_;
};

}  // namespace odeon::detail
