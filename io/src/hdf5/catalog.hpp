#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hdf5/backing.hpp"
#include "odeon/io/detail/hdf5/attribute_value.hpp"
#include "select/layout.hpp"

namespace odeon::io::detail {

/// A dataset to be made. It is contiguous if `chunk` is empty.
struct dataset_design {
  element type;
  dims shape;
  dims most;
  dims chunk;
  int gzip;
  std::string fill;
};

/// A file's metadata, as HDF5 keeps it. This is all that the shared library which wraps HDF5
/// exports. One thread at a time calls it, and it fails by throwing `odeon::error`.
///
/// Elements and chunks are numbered as in a dataset with the `shape` that comes with them.
class [[gnu::visibility("default")]] catalog {
 public:
  enum class mode : std::uint8_t { read, append, create };

  struct limits {
    std::uint64_t alignment;
    /// The most bytes that a rank can take as one chunk, unless it reaches them by address.
    std::uint64_t parcel_size;
  };

  catalog(backing& bytes, mode how, const limits& bounds);
  catalog(const catalog&) = delete;
  catalog& operator=(const catalog&) = delete;
  /// Writes nothing.
  ~catalog();

  layout create_dataset(const std::string& name, const dataset_design& design);
  /// Every name of a dataset gives the same id.
  layout open_dataset(const std::string& name);
  /// Those ids are never used again.
  void forget(const std::vector<std::uint32_t>& ids);
  void create_group(const std::string& name);
  bool contains(const std::string& name);
  std::vector<std::string> list(const std::string& group);
  void set_attribute(const std::string& owner, const std::string& name,
                     const attribute_value& value);
  attribute_value attribute(const std::string& owner, const std::string& name,
                            const attribute_value& kind);

  [[nodiscard]] dims shape_of(std::uint32_t id) const;
  /// The places of the sorted intervals. For writing, it first grows the dataset to `shape`, and
  /// under `access::plain` makes the places that are missing.
  std::vector<place> locate(std::uint32_t id, const dims& shape,
                            const std::vector<interval>& wanted, bool for_writing);
  void store(std::uint32_t id, const dims& shape, const parcel& chunk);
  parcel fetch(std::uint32_t id, const dims& shape, std::uint64_t chunk);

  /// Writes all that HDF5 holds back.
  void flush();
  /// The file's length.
  [[nodiscard]] std::uint64_t end() const noexcept;
  /// Whether a write has failed. Nothing can be committed then.
  [[nodiscard]] bool is_broken() const noexcept;

 private:
  struct state;

  std::unique_ptr<state> state_;
};

}  // namespace odeon::io::detail
