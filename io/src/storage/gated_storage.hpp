#pragma once

#include "odeon/io/storage.hpp"
#include "odeon/runtime/detail/disk_gate.hpp"

namespace odeon::io::detail {

/// The file system as a rank under test sees it. It lives as long as the gate.
storage& storage_behind(odeon::detail::disk_gate& gate);

}  // namespace odeon::io::detail
