#pragma once

#include <cstdint>

namespace odeon::detail {

enum class thread_state : std::uint8_t {
  working,   ///< It runs, uses a disk or sleeps for a time, and so goes on by itself.
  blocked,   ///< On a lock or a condition variable.
  inactive,  ///< It waits for input, or has ended.
};

/// Asks the kernel about a thread of this process.
thread_state state_of_thread(int id);

}  // namespace odeon::detail
