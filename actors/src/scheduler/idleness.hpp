#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

class scheduler;

/// Finds out whether a rank has anything left to run, and names what it has. Any thread may call
/// it.
class idleness {
 public:
  explicit idleness(scheduler& owner) noexcept : owner_{owner} {}

  void enrol(persona_core& persona);
  void withdraw(persona_core& persona) noexcept;

  /// As `rank_activity::idle_mark` and `background_mark`.
  [[nodiscard]] std::optional<std::uint64_t> idle_mark(bool strictly) const;
  [[nodiscard]] std::optional<std::uint64_t> background_mark();

  void describe_waits(std::vector<std::string>& waits) const;
  /// What has run since the last call, or can run.
  void describe_activity(std::vector<std::string>& busy);
  void describe_leftovers(std::vector<std::string>& left) const;

  /// The threads of `stand_ins`, by the kernel's numbers. None of them is the program's.
  void note_own_thread(int id);
  [[nodiscard]] bool is_own_thread(int id) const;

  /// Calls `watch` each time a thread runs out of work, until it returns true.
  void add_watch(std::function<bool()> watch);
  void drop_watches();
  /// The calling thread has finished some work, and has no more.
  void note_idle_thread() {
    if (has_watches_.load()) run_watches();
  }

  /// The jobs that threads other than the workers have queued, and have finished.
  alignas(64) std::atomic<std::uint64_t> enqueued_outside{0};
  std::atomic<std::uint64_t> finished_outside{0};

 private:
  /// Whether it has work, and no thread that would do it.
  [[nodiscard]] bool is_stranded(const persona_core& persona) const noexcept;
  void run_watches();
  /// How many jobs and tasks were ever queued, unless some have yet to finish.
  [[nodiscard]] std::optional<std::uint64_t> jobs_mark(bool strictly) const;

  alignas(64) std::atomic<bool> has_watches_{false};
  std::atomic<bool> has_planned_look_{false};
  scheduler& owner_;
  std::uint64_t tasks_seen_ended_ = 0;

  mutable std::mutex personas_lock_;
  std::vector<persona_core*> personas_;
  std::uint64_t posted_to_withdrawn_ = 0;

  mutable std::mutex threads_lock_;
  std::vector<int> own_threads_;

  std::mutex watches_lock_;
  std::vector<std::function<bool()>> watches_;
};

}  // namespace odeon::detail
