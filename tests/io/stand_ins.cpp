// Preloaded, this plays a site whose disks are NFS, and whose HDF5 has no symbol versions.

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

std::string path_of(int descriptor) {
  std::array<char, 32> link{};
  std::array<char, 512> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return ::readlink(link.data(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

/// A folder named fuse has neither owners nor permissions.
template <class... Arguments>
int unless_on_fuse(long call, int descriptor, Arguments... arguments) {
  if (path_of(descriptor).find("/fuse/") == std::string::npos)
    return static_cast<int>(::syscall(call, descriptor, arguments...));
  errno = ENOSYS;
  return -1;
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
  const bool fails = path_of(descriptor).ends_with("/quota.h5");
  const auto outcome = static_cast<int>(::syscall(SYS_close, descriptor));
  if (!fails) return outcome;
  errno = EDQUOT;
  return -1;
}

int fchown(int descriptor, uid_t user, gid_t group) noexcept {
  return unless_on_fuse(SYS_fchown, descriptor, user, group);
}

int fchmod(int descriptor, mode_t mode) noexcept {
  return unless_on_fuse(SYS_fchmod, descriptor, mode);
}

/// The program's HDF5 comes before Odeon's, which must never call it.
void H5Fflush() {
  std::abort();
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
