#include "server_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "side.hpp"

namespace bench {

server_process::server_process(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error{errno, std::generic_category(), "pipe"};
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (child_ == 0)
    _exit(guarded([&]() -> int {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) return 1;
      bind_to_cpu(0);
      dup2(ends[1], STDOUT_FILENO);
      execvp(arguments[0], arguments.data());
      throw std::system_error{errno, std::generic_category(), words[0]};
    }));
  close(ends[1]);
  output_.reset(fdopen(ends[0], "r"));
  bind_to_cpu(1);
}

server_process::~server_process() {
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

std::string server_process::await(std::string_view mark) {
  std::string said;
  std::array<char, 1024> buffer{};
  while (std::fgets(buffer.data(), static_cast<int>(buffer.size()), output_.get()) != nullptr) {
    const std::string line = buffer.data();
    if (const std::size_t at = line.find(mark); at != std::string::npos)
      return line.substr(at + mark.size(), line.find('\n') - at - mark.size());
    said += line;
  }
  throw std::runtime_error{"the server has ended before it was ready\n" + said};
}

}  // namespace bench
