#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace odeon::test {

inline std::string file_contents(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

}  // namespace odeon::test
