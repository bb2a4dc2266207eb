#pragma once

#include <cstdint>

#include "hdf5/catalog.hpp"
#include "odeon/io/detail/file/file_core.hpp"
#include "odeon/runtime/config.hpp"

namespace odeon::io::detail {

/// How a file shares out its memory. Sizes are in bytes.
struct file_limits {
  /// What may be on its way to a rank, and as much from it.
  [[nodiscard]] std::uint64_t in_flight() const noexcept { return 4 * window; }
  /// What a rank may hold of the messages that it passes on for others.
  [[nodiscard]] std::uint64_t forwarded() const noexcept { return parcel; }

  int aggregators = 0;
  std::uint64_t window = 0;
  std::uint64_t alignment = 0;
  /// The largest chunk that a rank compresses itself.
  std::uint64_t parcel = 0;
};

/// Both throw for what is not valid.
file_limits limits_of(config settings, const file_options& options);
dataset_design design_of(const blob_spec& spec, const file_limits& limits);

}  // namespace odeon::io::detail
