#pragma once

// What a checkpoint file holds. Every call is collective.

#include "checkpoint/pieces.hpp"
#include "odeon/io/file.hpp"

namespace odeon::io::detail {

/// A text as an attribute of bytes. HDF5 keeps its strings where no checksum covers them, and loops
/// for ever on some that are damaged.
future<> write_label(const file& out, const std::string& owner, const char* name,
                     const std::string& text);
future<std::string> read_label(const file& in, const std::string& owner, const char* name);

task<> write_part(runtime& rt, file out, const checkpoint_part& part, pieces own);

/// Gives this rank's values, which have their checksums and decode.
task<pieces> read_part(runtime& rt, file in, const checkpoint_part& part, int format);

}  // namespace odeon::io::detail
