#pragma once

#include "odeon/io/storage.hpp"
#include "odeon/runtime/detail/rank/disk_gate.hpp"

namespace odeon::io::detail {

/// What the program has `chosen`, or else the file system: behind the gate, for a rank under test.
/// That lives as long as the gate.
storage& choose_storage(storage* chosen, odeon::detail::disk_gate* gate);

}  // namespace odeon::io::detail
