#include "process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace bench {
namespace {

/// For a launcher to take its ranks down.
constexpr std::chrono::seconds time_to_terminate{3};

class descriptor {
 public:
  descriptor(long number, const char* call) : number_{static_cast<int>(number)} {
    if (number < 0) throw std::system_error{errno, std::generic_category(), call};
  }
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() { close(number_); }

  [[nodiscard]] int get() const noexcept { return number_; }

 private:
  int number_;
};

/// Output goes to a file in memory, not a pipe, so that this process sleeps during a measurement.
class capture {
 public:
  capture() { fcntl(file_.get(), F_SETFL, O_APPEND); }

  [[nodiscard]] int get() const noexcept { return file_.get(); }

  [[nodiscard]] std::string text() const {
    std::string all(static_cast<std::size_t>(lseek(get(), 0, SEEK_END)), '\0');
    if (pread(get(), all.data(), all.size(), 0) < 0) {
      throw std::system_error{errno, std::generic_category(), "reading a program's output"};
    }
    return all;
  }

 private:
  descriptor file_{memfd_create("output", MFD_CLOEXEC), "memfd_create"};
};

class redirections {
 public:
  redirections(const capture& out, const capture& err) {
    posix_spawn_file_actions_init(&actions_);
    posix_spawn_file_actions_addopen(&actions_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions_, out.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions_, err.get(), STDERR_FILENO);
  }
  redirections(const redirections&) = delete;
  redirections& operator=(const redirections&) = delete;
  ~redirections() { posix_spawn_file_actions_destroy(&actions_); }

  [[nodiscard]] const posix_spawn_file_actions_t* get() const noexcept { return &actions_; }

 private:
  posix_spawn_file_actions_t actions_{};
};

std::vector<std::string> environment_of(const command& program) {
  std::vector<std::string> entries = program.environment;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const bool replaced = std::ranges::any_of(
        program.environment, [&](const std::string& own) { return own.starts_with(name); });
    if (!replaced && !name.starts_with("ODEON_")) entries.emplace_back(entry);
  }
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

bool ends_within(const descriptor& process, std::chrono::milliseconds timeout) {
  pollfd ended{process.get(), POLLIN, 0};
  return poll(&ended, 1, static_cast<int>(timeout.count())) > 0;
}

}  // namespace

command command::with(const std::vector<std::string>& more) const {
  command longer = *this;
  longer.words.insert(longer.words.end(), more.begin(), more.end());
  return longer;
}

outcome run(const command& program, std::chrono::milliseconds timeout) {
  std::vector<std::string> words = program.words;
  std::vector<std::string> environment = environment_of(program);
  const capture out;
  const capture err;
  const redirections streams{out, err};

  pid_t child = 0;
  const auto started = std::chrono::steady_clock::now();
  if (const int failure = posix_spawnp(&child, words.at(0).c_str(), streams.get(), nullptr,
                                       c_strings(words).data(), c_strings(environment).data())) {
    throw std::system_error{failure, std::generic_category(), words[0]};
  }
  const descriptor process{syscall(SYS_pidfd_open, child, 0), "pidfd_open"};
  const bool in_time = ends_within(process, timeout);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  if (!in_time) {
    kill(child, SIGTERM);
    if (!ends_within(process, time_to_terminate)) kill(child, SIGKILL);
  }
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  if (!in_time) {
    throw std::runtime_error{fmt::format("`{}` did not end within {} ms\n{}", fmt::join(words, " "),
                                         timeout.count(), err.text())};
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out.text(), err.text(),
          elapsed.count(), usage.ru_maxrss};
}

outcome run_checked(const command& program) {
  outcome ended = run(program);
  if (ended.status != 0) {
    throw std::runtime_error{fmt::format("`{}` failed with status {}\n{}",
                                         fmt::join(program.words, " "), ended.status, ended.err)};
  }
  return ended;
}

bool installed(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream folders{path != nullptr ? path : "/bin:/usr/bin"};
  // An absolute `program` replaces the folder.
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path{folder} / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace bench
