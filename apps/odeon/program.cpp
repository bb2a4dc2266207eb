#include "program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "commands.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::command {
namespace {

namespace fs = std::filesystem;

bool runnable(const fs::path& file) {
  std::error_code unreadable;
  return fs::is_regular_file(file, unreadable) && ::access(file.c_str(), X_OK) == 0;
}

std::vector<fs::path> search_folders() {
  const char* path = std::getenv("PATH");
  std::istringstream list{path != nullptr ? path : "/usr/bin:/bin"};
  std::vector<fs::path> folders;
  for (std::string each; std::getline(list, each, ':');)
    folders.emplace_back(each.empty() ? "." : each);
  folders.push_back(own_folder());
  return folders;
}

}  // namespace

result<program> program::find(const std::vector<std::string>& words) {
  const std::string& name = words.front();
  if (name.find('/') != std::string::npos) return program{name, words};
  for (const fs::path& folder : search_folders())
    if (runnable(folder / name)) return program{folder / name, words};
  const std::string hint =
      runnable(name) ? fmt::format("; did you mean {}?", fabric::in_quotes("./" + name)) : "";
  return error{errc::unavailable, fmt::format("cannot find {} on PATH or beside odeon{}",
                                              fabric::in_quotes(name), hint)};
}

int program::exec() const {
  std::vector<std::string> copies = words;
  std::vector<char*> pointers(copies.size() + 1);
  for (std::size_t at = 0; at < copies.size(); ++at) pointers[at] = copies[at].data();
  ::execv(file.c_str(), pointers.data());
  return errno;
}

std::string program::explain(int code) const {
  return detail::system_failure(fmt::format("cannot run {}", fabric::in_quotes(file.native())),
                                code)
      .what();
}

int exec_status(int code) noexcept {
  return code == ENOENT ? 127 : 126;
}

fs::path own_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path();
}

void complain(std::string_view text) {
  const std::string line = fmt::format("odeon: {}\n", text);
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

int become(const std::string& name, const std::vector<std::string>& arguments) {
  const fs::path file = own_folder() / name;
  program other{file, {file}};
  other.words.insert(other.words.end(), arguments.begin(), arguments.end());
  const int code = other.exec();
  complain(other.explain(code) + (code == ENOENT ? "; this Odeon was built without it" : ""));
  return exec_status(code);
}

}  // namespace odeon::command
