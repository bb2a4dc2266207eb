#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/personas/persona.hpp"

namespace odeon::detail {

/// Stands in for the workers' default personas in a runtime that has no workers, so that its tasks
/// end with it. They float between the threads that make progress. Any thread may call it.
class task_executors {
 public:
  /// Holds one that was free. Fails only while very many threads are running tasks.
  [[nodiscard]] persona_scope take(progress_engine& engine) {
    const std::lock_guard guard{growth_lock_};
    for (std::size_t index = 0;; ++index) {
      if (index == count_.load()) {
        executors_[index] = std::make_unique<persona>(engine, "tasks");
        count_.store(index + 1);
      }
      if (persona_scope held = executors_[index]->try_hold();
          held || index + 1 == executors_.size())
        return held;
    }
  }

  /// Gives a turn to each that has work and is free. Returns whether any had.
  bool serve(context& thread) {
    bool served = false;
    for (std::size_t index = 0; index < count_.load(); ++index) {
      if (executors_[index]->core().is_idle()) continue;
      if (const persona_scope held = executors_[index]->try_hold()) {
        executors_[index]->core().take_turn(thread);
        served = true;
      }
    }
    return served;
  }

  /// Once no other thread can call it.
  void close() noexcept {
    for (std::size_t left = count_.exchange(0); left > 0; --left) executors_[left - 1].reset();
  }

 private:
  std::mutex growth_lock_;
  std::array<std::unique_ptr<persona>, 256> executors_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace odeon::detail
