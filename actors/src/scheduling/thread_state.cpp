#include "scheduling/thread_state.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <fstream>
#include <string>

namespace odeon::detail {

thread_state state_of_thread(int id) {
  const std::string folder = fmt::format("/proc/self/task/{}/", id);
  std::string line;
  if (!std::getline(std::ifstream{folder + "stat"}, line)) return thread_state::inactive;
  // The state follows the name, which is in parentheses and may hold more of them.
  if (!line.substr(line.rfind(')') + 1).starts_with(" S")) return thread_state::working;
  if (!std::getline(std::ifstream{folder + "syscall"}, line)) return thread_state::inactive;
  const auto is_in = [&](long call) { return line.starts_with(fmt::format("{} ", call)); };
  if (line == "running" || is_in(SYS_clock_nanosleep)) return thread_state::working;
  return is_in(SYS_futex) ? thread_state::blocked : thread_state::inactive;
}

}  // namespace odeon::detail
