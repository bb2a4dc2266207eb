#pragma once

namespace odeon::io::detail {

/// Sees to it that Odeon's calls of HDF5 cannot race with the program's own. Nothing is needed if
/// they reach the HDF5 that Odeon was linked to, and that is thread-safe. Otherwise they go from
/// now on to a private copy of that library. Any thread may call it, and it throws `odeon::error`.
///
/// The function that calls this must not use HDF5 itself: the compiler may look up an address
/// early.
void isolate_hdf5();

}  // namespace odeon::io::detail
