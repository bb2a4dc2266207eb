#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "odeon/fabric/result.hpp"

namespace odeon::command {

/// A program to start. `words` are its name as typed, then its arguments.
struct program {
  std::filesystem::path file;
  std::vector<std::string> words;

  /// Looks on PATH, then beside `odeon`. A name with a slash is taken as it is.
  static result<program> find(const std::vector<std::string>& words);

  /// Replaces this process. It returns `errno` if it cannot.
  [[nodiscard]] int exec() const;

  /// Why `exec` failed, as a line for the user.
  [[nodiscard]] std::string explain(int code) const;
};

/// The statuses that shells give: 127 if the program is missing, and otherwise 126.
int exec_status(int code) noexcept;

/// The folder that holds the running `odeon`.
std::filesystem::path own_folder();

/// Prints "odeon: TEXT" in one write, so that no rank's output splits it.
void complain(std::string_view text);

}  // namespace odeon::command
