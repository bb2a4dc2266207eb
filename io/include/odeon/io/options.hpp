#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/io/extents.hpp"

namespace odeon::io {

class storage;

/// How a file is created or opened. All of its ranks give the same, apart from `storage`.
struct file_options {
  /// For `create`: replace a file that has the name.
  bool overwrite = false;
  /// For `open`: allow writing.
  bool append = false;
  /// Makes every flush durable once the file may hold something durable, that is after a durable
  /// flush or if it was opened to append. A power cut during a plain flush can damage a file.
  bool stay_durable = true;

  /// Other than 0, these four replace the settings `io_aggregators`, `io_window`, `io_alignment`
  /// and `io_memory`.
  int aggregators = 0;
  std::size_t window = 0;
  std::size_t alignment = 0;
  std::size_t max_memory = 0;

  /// Null is `file_system()`. It must outlive the runtime, or the file's `close`.
  io::storage* storage = nullptr;
};

/// How a new dataset is stored.
template <class T>
struct blob_options {
  /// Whether writes may extend the first axis.
  bool extendible = false;
  /// The shape of a chunk. Left out, a dataset that needs chunks gets ones of up to 1 MiB, and any
  /// other is contiguous.
  extents chunk{};
  /// The level of compression, from 1 to 9. 0 is none.
  int gzip = 0;
  /// What an element reads as until it is written.
  T fill{};
};

struct durable_t {};
/// Makes a flush survive a power cut.
inline constexpr durable_t durable;

/// What one rank has done with one file.
struct file_statistics {
  /// Of the datasets' elements, to or from other ranks.
  std::uint64_t bytes_shipped = 0;
  /// The strided runs that they were described as.
  std::uint64_t pieces_shipped = 0;
  /// Between the program's memory and the disk, with no copy.
  std::uint64_t bytes_direct = 0;
  /// Of the datasets' elements, and the calls that wrote them.
  std::uint64_t bytes_written = 0;
  std::uint64_t disk_writes = 0;
  /// The most that its buffers have taken.
  std::uint64_t peak_memory = 0;
};

}  // namespace odeon::io
