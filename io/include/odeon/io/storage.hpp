#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "odeon/fabric/buffer.hpp"

namespace odeon::io {

/// An open file of a `storage`. Two threads may call it at once. Its calls may block, and fail by
/// throwing an `odeon::error` whose text is only the cause.
class stored_file {
 public:
  virtual ~stored_file() = default;

  /// Gives zeros for what lies past the end.
  virtual void read(std::uint64_t offset, std::span<std::byte> into) = 0;
  /// Writes all of the parts, one behind the other.
  virtual void write(std::uint64_t offset, std::span<const fabric::bytes> parts) = 0;

  [[nodiscard]] virtual std::uint64_t size() = 0;
  virtual void resize(std::uint64_t size) = 0;
  /// Takes the room for those bytes now, if the storage can. They keep their values.
  virtual void reserve(std::uint64_t offset, std::uint64_t size) = 0;
  /// Returns once what was written would survive a power cut.
  virtual void sync() = 0;
  /// Hands what was written to the file's server, as closing it would. A network file system may
  /// report a failed write only then.
  virtual void write_back() {}

  /// Takes or changes a lock that lasts until this is destroyed. False if another's is in the way.
  [[nodiscard]] virtual bool try_lock(bool is_exclusive) = 0;
};

class storage;

/// The operating system's regular files.
storage& file_system();

/// Where files are kept. A test can put its own in front of `file_system()`, to make any call fail.
/// Any thread may call it, and it fails as a `stored_file` does.
class storage {
 public:
  enum class mode : std::uint8_t {
    read,    ///< Fails with `errc::not_found` if there is none.
    write,   ///< Likewise.
    create,  ///< Fails with `errc::already_exists` if there is one.
  };

  virtual ~storage() = default;

  virtual std::unique_ptr<stored_file> open(const std::filesystem::path& path, mode how) = 0;
  /// As `open` to create. If `model` is a file, the new one gets its owner, group, permissions and
  /// extended attributes as far as this user may give them, and is never open to more users.
  virtual std::unique_ptr<stored_file> create_like(const std::filesystem::path& path,
                                                   const std::filesystem::path& /*model*/) {
    return open(path, mode::create);
  }
  /// In one step. Fails with `errc::already_exists` unless it `may_replace`, and then keeps the
  /// old file's permissions.
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to,
                      bool may_replace) = 0;
  /// It is no failure if there is none.
  virtual void remove(const std::filesystem::path& path) = 0;
  /// Returns once the names in that folder would survive a power cut.
  virtual void sync_folder(const std::filesystem::path& folder) = 0;
  /// Whether hosts may share a file in that folder: each sees another's writes at once, and writes
  /// to different bytes of a page do not disturb each other.
  [[nodiscard]] virtual bool is_coherent(const std::filesystem::path& folder) {
    return file_system().is_coherent(folder);
  }
};

}  // namespace odeon::io
