#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hdf5/backing.hpp"
#include "hdf5/library.hpp"

namespace odeon::io::detail {

/// HDF5's file driver for a `backing`. One thread at a time calls it.
///
/// HDF5 does not survive a failed write, so it never hears of one: from then on its metadata stays
/// in memory, and `failure` has the cause.
class driver {
 public:
  explicit driver(backing& bytes);
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;

  /// Gives what `open(access list)` does. At any other time the driver opens nothing, so a link to
  /// another file is not followed.
  handle open_file(std::uint64_t alignment, const std::function<hid_t(hid_t)>& open);

  [[nodiscard]] backing& bytes() const noexcept { return bytes_; }
  /// Of all that HDF5 has allocated. It never shrinks.
  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }

  [[nodiscard]] const std::optional<error>& failure() const noexcept { return failure_; }
  /// The same for the last read that failed, which it forgets.
  [[nodiscard]] std::optional<error> take_read_failure() noexcept;
  /// Writes nothing more.
  void abandon();

  /// While it lives, HDF5's writes of elements go through, as an aggregator's do, and the room
  /// that it takes from the end of the file has never been used.
  class through_scope {
   public:
    through_scope(driver& owner, bool wanted) noexcept : owner_{owner} {
      owner_.writes_through_ = wanted;
      if (wanted) owner_.allocated_ = owner_.end_;
    }
    through_scope(const through_scope&) = delete;
    through_scope& operator=(const through_scope&) = delete;
    ~through_scope() { owner_.writes_through_ = false; }

   private:
    driver& owner_;
  };

  /// While it lives, HDF5 reads no elements, so what it calls so is checked as a heap of texts.
  class attribute_scope {
   public:
    attribute_scope(driver& owner, hid_t file);
    attribute_scope(const attribute_scope&) = delete;
    attribute_scope& operator=(const attribute_scope&) = delete;
    ~attribute_scope() { owner_.heap_length_size_ = 0; }

   private:
    driver& owner_;
  };

  /// The address at which `transfer` has HDF5 read or write `buffer`, which is left undone.
  /// `H5Dget_chunk_info` takes quadratic time for the same, and is wrong for some files.
  std::uint64_t probe(std::span<const std::byte> buffer, const std::function<herr_t()>& transfer);

 private:
  struct callbacks;

  void note_end() noexcept;
  bool is_probed(std::uint64_t address, std::span<const std::byte> buffer);
  bool read(bool is_elements, std::uint64_t address, std::span<std::byte> into) noexcept;
  void write(bool is_elements, std::uint64_t address, std::span<const std::byte> data) noexcept;

  backing& bytes_;
  handle id_;
  bool may_open_ = false;
  std::uint64_t allocated_ = 0;
  std::uint64_t end_ = 0;
  /// Of the file as HDF5 is to see it, which may be longer than it is yet.
  std::uint64_t size_;
  bool writes_through_ = false;
  /// 0 outside an `attribute_scope`.
  std::size_t heap_length_size_ = 0;

  std::span<const std::byte> probe_buffer_;
  std::vector<std::uint64_t> probe_hits_;

  std::optional<error> failure_;
  std::optional<error> read_failure_;
  std::vector<std::pair<std::uint64_t, std::vector<std::byte>>> unwritten_;
};

}  // namespace odeon::io::detail
