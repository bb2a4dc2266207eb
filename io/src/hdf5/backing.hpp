#pragma once

#include <cstdint>
#include <span>

namespace odeon::io::detail {

/// The bytes that the HDF5 library takes for its file. Its calls throw `odeon::error`.
class backing {
 public:
  [[nodiscard]] virtual std::uint64_t size() = 0;
  virtual void read(std::uint64_t offset, std::span<std::byte> into) = 0;
  /// The file as it was last committed does not change.
  virtual void write(std::uint64_t offset, std::span<const std::byte> data) = 0;
  /// For the elements that aggregators also write, at once and in place.
  virtual void write_through(std::uint64_t offset, std::span<const std::byte> data) = 0;
  virtual void reserve(std::uint64_t offset, std::uint64_t size) = 0;

 protected:
  ~backing() = default;
};

}  // namespace odeon::io::detail
