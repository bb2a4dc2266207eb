#pragma once

#include <filesystem>

#include "odeon/fabric/result.hpp"
#include "odeon/io/storage.hpp"

namespace odeon::io {

/// Finishes a flush of that file which was cut short, and removes its journal, so that any HDF5
/// program can open it. Gives whether there was such a flush. It blocks, and needs no runtime.
result<bool> recover(const std::filesystem::path& path, storage& where = file_system());

}  // namespace odeon::io
