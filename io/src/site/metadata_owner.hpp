#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "file/fault.hpp"
#include "file/limits.hpp"
#include "hdf5/catalog.hpp"
#include "storage/journaled_file.hpp"

namespace odeon::io::detail {

/// What a rank needs of the metadata owner to move a dataset's elements: see `catalog`.
struct metadata_request {
  enum class kind : std::uint8_t {
    locate_to_read,
    locate_to_write,
    fetch,
    store,
    read_bytes,
    write_bytes
  };

  kind what = kind::locate_to_read;
  std::uint32_t id = 0;
  dims shape{};
  /// Elements to locate, or bytes of the file.
  std::vector<interval> wanted{};
  /// To fetch them, only their numbers. The bytes of the file are all in one.
  std::vector<parcel> chunks{};
};

template <class Inspector>
auto inspect(Inspector& visit, metadata_request& it) {
  return visit(it.what, it.id, it.shape, it.wanted, it.chunks);
}

struct metadata_reply {
  fault trouble{};
  dims shape{};
  std::vector<place> places{};
  std::vector<parcel> chunks{};
};

template <class Inspector>
auto inspect(Inspector& visit, metadata_reply& it) {
  return visit(it.trouble, it.shape, it.places, it.chunks);
}

/// The one rank's hold on a file's metadata. Its calls block, so they run on the catalog's lane.
class metadata_owner {
 public:
  /// A new file is committed at once.
  metadata_owner(storage& where, const std::filesystem::path& path, journaled_file::purpose why,
                 std::uint64_t nonce, const std::filesystem::path& model,
                 const file_limits& limits);

  [[nodiscard]] catalog& contents() noexcept { return contents_; }
  [[nodiscard]] const journaled_file& bytes() const noexcept { return bytes_; }

  /// It throws nothing.
  metadata_reply run(const metadata_request& wanted);
  void commit(bool is_durable);

 private:
  /// Throws unless they are all in the file, and no more than a window has.
  [[nodiscard]] std::uint64_t size_of_bytes(const std::vector<interval>& ranges) const;
  parcel read_bytes(const metadata_request& wanted);
  void write_bytes(const metadata_request& wanted);

  std::uint64_t most_bytes_;
  journaled_file bytes_;
  catalog contents_;
};

}  // namespace odeon::io::detail
