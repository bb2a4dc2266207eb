#pragma once

// What a new file takes over from the one that it replaces or stands beside.

#include <filesystem>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::io::detail {

/// As `storage::create_like`.
odeon::detail::unique_fd create_heir(const std::filesystem::path& path,
                                     const std::filesystem::path& model);

/// Gives the file the model's permissions, if there is a model.
void inherit_permissions(const std::filesystem::path& path, const std::filesystem::path& model);

}  // namespace odeon::io::detail
