#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/thread_hook.hpp>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace odeon::detail {

/// The threads of detached and blocking actors, which no worker runs. Any thread may call it.
class actor_threads final : public caf::thread_hook {
 public:
  void init(caf::actor_system& system) override { system_ = &system; }
  void thread_started() override;
  void thread_terminates() override;

  /// A count that is the same twice only if none of them has run in between. Empty while one works.
  /// `running` is the number of detached actors that are inside a turn.
  [[nodiscard]] std::optional<std::uint64_t> idle_mark(std::size_t running);

  /// For a blocking actor that CAF is about to launch.
  void add_blocking(caf::local_actor& actor);
  [[nodiscard]] bool has_blocking() const { return count_blocking(false) != 0; }

  /// If the calling thread is one of them, it counts as idle from now on.
  void ignore_this_thread();

 private:
  /// The blocking actors that live. Those at work are not waiting for a message.
  [[nodiscard]] std::size_t count_blocking(bool only_at_work) const;

  caf::actor_system* system_ = nullptr;
  mutable std::mutex lock_;
  /// By the kernel's number: the thread's CPU clock, unless it is ignored.
  std::map<int, std::optional<clockid_t>> threads_;
  std::vector<caf::weak_actor_ptr> blocking_;
  /// The CPU time of those that have ended or are ignored.
  std::uint64_t retired_nanoseconds_ = 0;
};

}  // namespace odeon::detail
