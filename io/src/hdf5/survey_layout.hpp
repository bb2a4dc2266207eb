#pragma once

#include "hdf5/library.hpp"

namespace odeon::io::detail {

struct surveyed_layout {
  layout facts;
  /// What HDF5 is to convert the elements to, so that they are as `facts` says.
  handle type;
  /// The bytes of one of HDF5's own chunks, or 0.
  std::uint64_t chunk_size = 0;
  /// Whether that type may lose some of an element's bits.
  bool is_rounded = false;
  /// Whether extending it takes room.
  bool is_allocated_early = false;
};

/// Finds out how ranks can reach a dataset. Throws for one that they cannot.
surveyed_layout survey_layout(hid_t dataset, std::uint64_t parcel_size, bool may_be_plain);

}  // namespace odeon::io::detail
