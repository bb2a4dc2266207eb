#pragma once

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

namespace odeon::detail {

/// The executable's GNU build id in hexadecimal. Linking `odeon::runtime` asks the linker for one;
/// the text is empty for a program that was linked without.
std::string binary_identity();

/// A hash of the build ids of Odeon's libraries in this process.
std::size_t libraries_identity();

/// Equal for the processes of one running kernel. Throws if `/proc` cannot be read.
std::string kernel_identity();

/// The calling thread's network namespace and user. On one kernel, `shm` reaches the processes for
/// which it is equal. Throws if `/proc` cannot be read.
std::string container_identity();

/// The ids of this process's threads, sorted. Throws if `/proc` cannot be read.
std::vector<int> thread_ids();

/// The last resort of a process that is failing, and may block on its way out. It needs no thread.
void kill_this_process_after(std::chrono::seconds delay) noexcept;

/// While it lives the calling thread takes no signal, and threads that it starts never do.
class signals_blocked {
 public:
  signals_blocked() noexcept;
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked();

 private:
  sigset_t before_{};
};

}  // namespace odeon::detail
