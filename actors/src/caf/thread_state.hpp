#pragma once

#include <cstdint>
#include <optional>

namespace odeon::detail {

enum class thread_state : std::uint8_t {
  working,  ///< It runs, uses a disk or sleeps for a time, and so goes on by itself.
  blocked,  ///< On a lock or a condition variable, until another of this process's threads acts.
  blocked_for_now,  ///< On one that has a timeout, or that another process shares.
  inactive,         ///< It waits for input, or has ended.
};

inline bool is_blocked(thread_state state) noexcept {
  return state == thread_state::blocked || state == thread_state::blocked_for_now;
}

/// Asks the kernel about a thread of this process.
thread_state state_of_thread(int id);

/// How often that thread has begun to wait. Empty if the kernel does not say.
std::optional<std::uint64_t> count_waits_of_thread(int id);

}  // namespace odeon::detail
