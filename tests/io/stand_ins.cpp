// Preloaded, this plays a site whose disks are NFS, and whose HDF5 has no symbol versions.

#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool is_over_quota(int descriptor) {
  std::array<char, 32> link{};
  std::array<char, 512> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return ::readlink(link.data(), path.data(), path.size() - 1) > 0 &&
         std::string_view{path.data()}.ends_with("/quota.h5");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int statfs(const char*, struct statfs* facts) noexcept {
  *facts = {};
  facts->f_type = NFS_SUPER_MAGIC;
  return 0;
}

/// The writes to a file named quota.h5 succeed, and the server refuses them later.
int close(int descriptor) {
  const bool fails = is_over_quota(descriptor);
  const auto outcome = static_cast<int>(::syscall(SYS_close, descriptor));
  if (!fails) return outcome;
  errno = EDQUOT;
  return -1;
}

/// The program's HDF5 comes before Odeon's, which must never call it.
void H5Fflush() {
  std::abort();
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
