#pragma once

// HDF5 keeps texts in a "global heap" that has no checksum, and walks a damaged one for ever or
// past its end.

#include "hdf5/backing.hpp"

namespace odeon::io::detail {

/// Whether those bytes start as a heap does.
bool is_heap(std::span<const std::byte> start);

/// Throws `errc::malformed` unless a walk over the heap's objects reaches its end. The file's
/// lengths take `length_size` bytes.
void refuse_damaged_heap(backing& file, std::uint64_t address, std::size_t length_size);

}  // namespace odeon::io::detail
