#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hdf5/driver.hpp"
#include "hdf5/survey_layout.hpp"

namespace odeon::io::detail {

/// The chunks of one dataset. Its calls are as the `catalog`'s.
class stored_dataset {
 public:
  stored_dataset(driver& disk, hid_t file, std::string name, std::uint32_t id,
                 std::uint64_t parcel_size, bool may_be_plain);

  [[nodiscard]] const layout& facts() const noexcept { return found_.facts; }
  void note_that_it_is_new() noexcept { may_have_stale_edges_ = false; }

  /// The calls below need it open. Opening it twice does nothing.
  void open(hid_t file);
  void close() noexcept { dataset_ = {}; }

  /// Whether `locate` for writing would take room for aggregators to write to.
  [[nodiscard]] bool needs_room(const dims& shape, const std::vector<interval>& wanted) const;
  std::vector<place> locate(const dims& shape, const std::vector<interval>& wanted,
                            bool for_writing);
  /// Returns whether it may have freed room.
  bool store(const dims& shape, const parcel& chunk);
  parcel fetch(const dims& shape, std::uint64_t chunk);

 private:
  void grow(const dims& shape);
  void clean_edges();
  std::vector<place> locate_whole(const std::vector<interval>& wanted, bool for_writing);
  std::vector<place> locate_chunks(const dims& shape, const std::vector<interval>& wanted,
                                   bool for_writing);
  void fill(std::uint64_t address, std::uint64_t size);

  [[nodiscard]] std::uint64_t chunk_bytes() const noexcept;
  [[nodiscard]] hdf5_dims corner_of(const dims& shape, std::uint64_t chunk) const;
  /// The same for a shape that the dataset may not have yet.
  [[nodiscard]] hdf5_dims corner_in(const dims& shape, std::uint64_t chunk) const;
  [[nodiscard]] bool is_inside(const hdf5_dims& corner) const;
  /// 0 for a chunk that has never been written.
  [[nodiscard]] std::uint64_t stored_size(const hdf5_dims& corner) const;
  /// The part of that chunk which is inside the dataset: in memory, and in the file.
  [[nodiscard]] std::pair<handle, handle> select(const hdf5_dims& corner) const;
  [[nodiscard]] std::string read_box(const hdf5_dims& corner) const;
  void write_masked(const hdf5_dims& corner, const parcel& chunk);

  driver& disk_;
  std::string name_;
  surveyed_layout found_;
  handle dataset_;
  bool may_have_stale_edges_ = true;
};

}  // namespace odeon::io::detail
