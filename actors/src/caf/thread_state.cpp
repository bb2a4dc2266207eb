#include "caf/thread_state.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <fstream>
#include <sstream>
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
  if (!is_in(SYS_futex)) return thread_state::inactive;
  // The call's number, then its arguments: an address, an operation, a value and a timeout.
  std::array<std::uint64_t, 5> words{};
  std::istringstream call{line};
  for (std::uint64_t& each : words) call >> std::hex >> each;
  return (words[2] & FUTEX_PRIVATE_FLAG) != 0 && words[4] == 0 ? thread_state::blocked
                                                               : thread_state::blocked_for_now;
}

std::optional<std::uint64_t> count_waits_of_thread(int id) {
  std::ifstream status{fmt::format("/proc/self/task/{}/status", id)};
  std::uint64_t count = 0;
  for (std::string word; status >> word;)
    if (word == "voluntary_ctxt_switches:" && status >> count) return count;
  return std::nullopt;
}

}  // namespace odeon::detail
