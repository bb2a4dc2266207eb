#pragma once

#include <span>
#include <string_view>

namespace odeon::command {

struct starter_file {
  std::string_view name;
  std::string_view text;
};

/// The files of starter/.
std::span<const starter_file> starter_files();

}  // namespace odeon::command
