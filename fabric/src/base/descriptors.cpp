#include "odeon/fabric/detail/base/descriptors.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {

result<> fill_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(number, F_GETFD) >= 0) continue;
    // `open` gives the lowest free number, unless another thread has just taken that.
    const int opened = ::open("/dev/null", O_RDWR);
    if (opened < 0)
      return system_failure(
          fmt::format("descriptor {} is closed, and /dev/null cannot replace it", number));
    if (opened > STDERR_FILENO) ::close(opened);
  }
  return {};
}

rlimit raise_descriptor_limit() noexcept {
  // Linux's default ceiling. Some containers allow a billion, and children inherit the limit: one
  // that closes every possible descriptor would take minutes.
  constexpr rlim_t enough = rlim_t{1} << 20;
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit raised{std::min(enough, before.rlim_max), before.rlim_max};
  // If the system refuses, the old limit holds, and whatever then runs out names it.
  if (raised.rlim_cur > before.rlim_cur) ::setrlimit(RLIMIT_NOFILE, &raised);
  return before;
}

result<> require_descriptors(std::size_t count, std::string_view user) {
  std::error_code unreadable;
  const std::filesystem::directory_iterator open{"/proc/self/fd", unreadable};
  if (unreadable) return system_failure("cannot read /proc/self/fd", unreadable.value());
  const std::size_t needed = count + static_cast<std::size_t>(std::distance(open, {}));
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (needed <= limit.rlim_cur) return {};
  return error{errc::unavailable,
               fmt::format("{} needs {} open files, but ulimit -n cannot be raised above {}", user,
                           needed, limit.rlim_cur)};
}

result<> confirm_writes(int descriptor, std::string_view action) {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && ::close(copy) != 0) return system_failure(action);
  return {};
}

}  // namespace odeon::detail
