#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

namespace bench {

/// A new temporary folder, which is removed with its contents.
class scratch_folder {
 public:
  scratch_folder() : path_{std::filesystem::temp_directory_path() / "odeon-XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), path_};
    }
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return path_ + "/" + name; }

  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view contents) const {
    std::ofstream file{path(name), std::ios::binary};
    file << contents << std::flush;
    if (!file) throw std::system_error{errno, std::generic_category(), path(name)};
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace bench
