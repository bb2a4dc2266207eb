#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <utility>
#include <vector>

#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/io/storage.hpp"
#include "storage/inheritance.hpp"
#include "storage/system_calls.hpp"

namespace odeon::io {
namespace {

using detail::checked;
using detail::throw_errno;
using detail::uninterrupted;
using odeon::detail::unique_fd;

/// Their clients cache pages, and write them back whole and late. FUSE may be anything.
constexpr std::array<std::uint32_t, 9> incoherent_file_systems{
    NFS_SUPER_MAGIC,         SMB_SUPER_MAGIC, 0xff53'4d42 /* CIFS */,
    0xfe53'4d42 /* SMB 2 */, AFS_FS_MAGIC,    AFS_SUPER_MAGIC,
    CODA_SUPER_MAGIC,        V9FS_MAGIC,      0x6573'5546 /* FUSE */};

class posix_file final : public stored_file {
 public:
  explicit posix_file(unique_fd descriptor) : descriptor_{std::move(descriptor)} {
    const struct stat facts = status();
    if (!S_ISREG(facts.st_mode)) throw error{errc::invalid_argument, "it is not a regular file"};
    step_ = 64 * static_cast<std::size_t>(std::max<blksize_t>(facts.st_blksize, 4096));
  }

  void read(std::uint64_t offset, std::span<std::byte> into) override {
    while (!into.empty()) {
      const auto got = static_cast<std::size_t>(checked(
          [&] { return ::pread(fd(), into.data(), into.size(), static_cast<off_t>(offset)); }));
      if (got == 0) break;
      offset += got;
      into = into.subspan(got);
    }
    std::ranges::fill(into, std::byte{0});
  }

  void write(std::uint64_t offset, std::span<const fabric::bytes> parts) override {
    std::vector<iovec> next;
    std::size_t size = 0;
    for (fabric::bytes rest : parts) {
      while (!rest.empty()) {
        const std::size_t taken = std::min(rest.size(), step_ - (offset + size) % step_);
        next.push_back({const_cast<std::byte*>(rest.data()), taken});
        rest = rest.subspan(taken);
        size += taken;
        if ((offset + size) % step_ != 0 && next.size() < IOV_MAX) continue;
        write_all(offset, next);
        offset += std::exchange(size, 0);
        next.clear();
      }
    }
    write_all(offset, next);
  }

  std::uint64_t size() override { return static_cast<std::uint64_t>(status().st_size); }

  void resize(std::uint64_t size) override {
    checked([&] { return ::ftruncate(fd(), static_cast<off_t>(size)); });
  }

  void reserve(std::uint64_t offset, std::uint64_t size) override {
    const int outcome = uninterrupted(
        [&] { return ::fallocate(fd(), 0, static_cast<off_t>(offset), static_cast<off_t>(size)); });
    if (outcome < 0 && errno != EOPNOTSUPP) throw_errno();
  }

  void sync() override {
    checked([&] { return ::fdatasync(fd()); });
  }

  /// Every `close` of a file reports what the last one would, and only the last ends the lock.
  void write_back() override {
    const int duplicate = checked([&] { return ::fcntl(fd(), F_DUPFD_CLOEXEC, 0); });
    if (::close(duplicate) == 0) return;
    errno == EINTR ? sync() : throw_errno();
  }

  /// HDF5 takes the same locks. Lustre has them only if it is mounted with `flock`.
  bool try_lock(bool is_exclusive) override {
    return ::flock(fd(), (is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

 private:
  [[nodiscard]] int fd() const noexcept { return descriptor_.get(); }

  /// Linux moves a page less than 2 GiB in one call, and less than that when a disk fills.
  void write_all(std::uint64_t offset, std::span<iovec> left) {
    while (!left.empty()) {
      auto done = static_cast<std::size_t>(checked([&] {
        return ::pwritev(fd(), left.data(), static_cast<int>(left.size()),
                         static_cast<off_t>(offset));
      }));
      if (done == 0) throw_errno(EIO);
      offset += done;
      for (; !left.empty() && done >= left.front().iov_len; left = left.subspan(1))
        done -= left.front().iov_len;
      if (done != 0)
        left.front() = {static_cast<std::byte*>(left.front().iov_base) + done,
                        left.front().iov_len - done};
    }
  }

  [[nodiscard]] struct stat status() const {
    struct stat facts{};
    checked([&] { return ::fstat(fd(), &facts); });
    return facts;
  }

  unique_fd descriptor_;
  /// The most for one call. A local file system clears a call's pages before it fills them, which
  /// is a quarter faster while they fit the cache. A parallel one has blocks of megabytes.
  std::size_t step_ = 0;
};

class posix_storage final : public storage {
 public:
  std::unique_ptr<stored_file> open(const std::filesystem::path& path, mode how) override {
    const int access = how == mode::read    ? O_RDONLY
                       : how == mode::write ? O_RDWR
                                            : O_RDWR | O_CREAT | O_EXCL;
    // Opening a pipe would otherwise wait for its other end.
    return std::make_unique<posix_file>(unique_fd{
        checked([&] { return ::open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK, 0666); })});
  }

  std::unique_ptr<stored_file> create_like(const std::filesystem::path& path,
                                           const std::filesystem::path& model) override {
    return std::make_unique<posix_file>(detail::create_heir(path, model));
  }

  void rename(const std::filesystem::path& from, const std::filesystem::path& to,
              bool may_replace) override {
    if (may_replace) detail::inherit_permissions(from, to);
    const unsigned flags = may_replace ? 0 : RENAME_NOREPLACE;
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0) return;
    // NFS and Lustre take no flags.
    if (errno != EINVAL || may_replace || ::link(from.c_str(), to.c_str()) != 0) throw_errno();
    remove(from);
  }

  void remove(const std::filesystem::path& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno();
  }

  void sync_folder(const std::filesystem::path& folder) override {
    const unique_fd opened{
        checked([&] { return ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); })};
    // Some file systems have nothing to do, and say so with EINVAL.
    if (uninterrupted([&] { return ::fsync(opened.get()); }) < 0 && errno != EINVAL) throw_errno();
  }

  bool is_coherent(const std::filesystem::path& folder) override {
    struct statfs facts{};
    checked([&] { return ::statfs(folder.c_str(), &facts); });
    return std::ranges::count(incoherent_file_systems, static_cast<std::uint32_t>(facts.f_type)) ==
           0;
  }
};

}  // namespace

storage& file_system() {
  static posix_storage stateless;
  return stateless;
}

}  // namespace odeon::io
