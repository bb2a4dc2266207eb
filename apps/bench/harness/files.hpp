#pragma once

#include <string>
#include <vector>

#include "compare.hpp"
#include "programs.hpp"

namespace bench {

/// A way for parallel HDF5 to write.
struct hdf5_mode {
  std::string io;        ///< Open MPI's component.
  std::string transfer;  ///< "independent" or "collective".
};

/// Both sides write 256 MiB in that pattern, each time to a new file in the temporary folder.
contest io_contest(const programs& at, const std::string& pattern,
                   const std::vector<hdf5_mode>& modes);

struct io_figures {
  double seconds;
  double buffer_mebibytes;
};

/// Odeon's side of `io-records`, with that much data.
io_figures write_records(const programs& at, int mebibytes);

}  // namespace bench
