#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>

#include "odeon/fabric/error.hpp"
#include "odeon/io/storage.hpp"

namespace odeon::io::detail {

/// Changes to the pages of a file, kept in another file until they can be made all at once. One
/// thread at a time calls it. docs/io-format.md has its format.
class journal {
 public:
  static constexpr std::size_t page_size = 4096;

  /// What `load` throws for changes that cannot be made.
  struct unfit : error {
    using error::error;
  };

  static std::filesystem::path path_for(const std::filesystem::path& file);

  /// An empty one.
  journal(stored_file& target, std::unique_ptr<stored_file> own);

  /// Takes up the changes that its file holds, if they were sealed. Throws `unfit` if they are in a
  /// later format, or for another state of the target.
  [[nodiscard]] bool load();
  [[nodiscard]] bool empty() const noexcept { return slots_.empty(); }

  void write(std::uint64_t offset, fabric::bytes data);
  /// Makes its changes in bytes that were read from the target.
  void overlay(std::uint64_t offset, std::span<std::byte> data) const;

  /// Takes the room that `apply` needs.
  void reserve();
  /// From here on, `load` finds the changes.
  void seal(bool is_durable);
  /// May be repeated, after a kill at any point. Meanwhile HDF5 refuses the target.
  void apply(bool is_durable);
  void clear(bool is_durable);

 private:
  using page = std::array<std::byte, page_size>;

  /// Only the bytes that differ count, since aggregators write the others of the page meanwhile.
  struct slot {
    std::uint64_t number;
    page before;
    page after;
  };

  struct header {
    std::array<char, 8> magic;
    std::uint32_t version;
    /// Of the fields below, and then all slots.
    std::uint32_t checksum;
    std::uint64_t slots;
    std::uint64_t target_size;
  };

  static std::uint64_t offset_of(std::uint64_t index) noexcept;
  [[nodiscard]] slot slot_at(std::uint64_t index) const;
  [[nodiscard]] std::uint32_t checksum_of(const header& head) const;
  [[nodiscard]] bool fits_target(const slot& change) const;

  stored_file& target_;
  std::unique_ptr<stored_file> own_;
  /// The index of each page's slot.
  std::map<std::uint64_t, std::uint64_t> slots_;
};

}  // namespace odeon::io::detail
