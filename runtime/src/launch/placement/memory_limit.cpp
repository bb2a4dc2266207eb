#include "launch/placement/memory_limit.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace odeon::detail {
namespace {

/// A container may see its own group at the mount point, so a missing file is no error. Nor is the
/// word "max".
std::size_t lowest_limit(const std::string& mount, std::string group, const char* file_name) {
  std::size_t lowest = std::numeric_limits<std::size_t>::max();
  while (true) {
    std::size_t limit = 0;
    if (std::ifstream file{mount + group + '/' + file_name}; file >> limit)
      lowest = std::min(lowest, limit);
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return lowest;
    group.resize(slash);
  }
}

}  // namespace

std::size_t memory_limit_bytes(const std::string& root) {
  auto limit = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  const std::string mount = root + "/sys/fs/cgroup";
  std::ifstream groups{root + "/proc/self/cgroup"};
  // A line is "ID:CONTROLLERS:GROUP". Version 2 names no controllers.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty())
      limit = std::min(limit, lowest_limit(mount, group, "memory.max"));
    else if (controllers == "memory")
      limit = std::min(limit, lowest_limit(mount + "/memory", group, "memory.limit_in_bytes"));
  }
  return limit;
}

}  // namespace odeon::detail
