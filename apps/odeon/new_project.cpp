#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "starter_files.hpp"

namespace odeon::command {

int new_project(const std::string& folder) {
  namespace fs = std::filesystem;
  if (folder.empty()) throw error{errc::invalid_argument, "the folder's name is empty"};
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure)
    throw detail::system_failure(fmt::format("cannot make {}", fabric::in_quotes(folder)),
                                 failure.value());
  if (!fs::is_empty(folder))
    throw error{errc::already_exists,
                fmt::format("{} is not empty; nothing was written", fabric::in_quotes(folder))};

  for (const auto& [name, text] : starter_files()) {
    const fs::path path = fs::path{folder} / name;
    std::ofstream file{path};
    if (!(file << text << std::flush))
      throw detail::system_failure(
          fmt::format("cannot write {}", fabric::in_quotes(path.native())));
  }
  fmt::print(
      "Wrote a project in {}. In that folder:\n\n"
      "  cmake -B build && cmake --build build\n"
      "  odeon run -n 2 build/counter\n"
      "  ctest --test-dir build\n",
      fabric::in_quotes(folder));
  return 0;
}

}  // namespace odeon::command
