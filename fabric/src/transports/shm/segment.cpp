#include "transports/shm/segment.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace odeon::fabric::shm {

result<unique_fd> create_segment(std::size_t size, const char* name) {
  // Linux would answer with SIGXFSZ.
  if (rlimit most{}; ::getrlimit(RLIMIT_FSIZE, &most) == 0 && size > most.rlim_cur)
    return error{errc::out_of_memory,
                 fmt::format("{} bytes of shared memory count as a file, and ulimit -f allows {}",
                             size, most.rlim_cur)};
  unique_fd file{::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file) return system_failure("memfd_create");
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) return system_failure("ftruncate");
  if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return system_failure("sealing shared memory");
  return file;
}

result<mapping> mapping::open(const unique_fd& segment, std::size_t size) {
  const int seals = ::fcntl(segment.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(segment.get(), &status) != 0 ||
      status.st_size < static_cast<off_t>(size))
    return error{errc::malformed, "its shared memory is too small, or not sealed"};
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, segment.get(), 0);
  if (start == MAP_FAILED) return system_failure("mmap");
  return mapping{start, size};
}

bool mapping::blank() const noexcept {
  return ::mmap(start_.get(), start_.get_deleter().size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}

void mapping::unmap::operator()(void* start) const noexcept {
  ::munmap(start, size);
}

}  // namespace odeon::fabric::shm
