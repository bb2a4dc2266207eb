#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <sstream>
#include <system_error>
#include <utility>

namespace odeon::test {
namespace {

using stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using std::chrono::steady_clock;

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), call};
}

/// Returns the end to read, and keeps the other in `writer`.
stream make_pipe(stream& writer) {
  std::array<int, 2> ends{};
  require(::pipe2(ends.data(), O_CLOEXEC) == 0, "pipe2");
  writer = {::fdopen(ends[1], "w"), std::fclose};
  return {::fdopen(ends[0], "r"), std::fclose};
}

stream file_of(std::string_view content) {
  stream file{std::tmpfile(), std::fclose};
  require(file != nullptr, "tmpfile");
  require(::pwrite(::fileno(file.get()), content.data(), content.size(), 0) == std::ssize(content),
          "pwrite");
  return file;
}

}  // namespace

process::process(const words& command, std::string_view input, std::chrono::minutes limit)
    : streams_{stream{nullptr, std::fclose}, stream{nullptr, std::fclose}},
      deadline_{steady_clock::now() + limit} {
  std::array<stream, 3> theirs{file_of(input), stream{nullptr, std::fclose},
                               stream{nullptr, std::fclose}};
  streams_ = {make_pipe(theirs[1]), make_pipe(theirs[2])};
  words copies = command;
  std::vector<char*> arguments(copies.size() + 1);
  std::ranges::transform(copies, arguments.begin(), [](std::string& word) { return word.data(); });

  pid_ = ::fork();
  require(pid_ >= 0, "fork");
  // Both sides set the group, so that it exists whichever runs first.
  ::setpgid(pid_, pid_);
  if (pid_ != 0) return;
  // Whatever started the tests in the background may have ignored these.
  for (const int signal : {SIGINT, SIGQUIT, SIGHUP})
    static_cast<void>(std::signal(signal, SIG_DFL));
  for (int fd = 0; const stream& each : theirs) ::dup2(::fileno(each.get()), fd++);
  ::execvp(arguments[0], arguments.data());
  std::perror(arguments[0]);
  ::_exit(127);
}

process::~process() {
  if (pid_ < 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool process::read_more() {
  if (!streams_[0] && !streams_[1]) return false;
  const auto fd_of = [](const stream& each) { return each ? ::fileno(each.get()) : -1; };
  std::array watched{pollfd{fd_of(streams_[0]), POLLIN, 0}, pollfd{fd_of(streams_[1]), POLLIN, 0}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - steady_clock::now());
  if (left.count() <= 0) {
    std::ostringstream text;
    text << "a process is still running after " << seen_;
    throw std::runtime_error{text.str()};
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(left.count()));

  for (std::size_t at = 0; at < watched.size(); ++at) {
    if (watched[at].revents == 0) continue;
    std::array<char, 4096> block{};
    const ssize_t count = ::read(watched[at].fd, block.data(), block.size());
    require(count >= 0, "read");
    (at == 0 ? seen_.out : seen_.err).append(block.data(), static_cast<std::size_t>(count));
    if (count == 0) streams_[at].reset();
  }
  return true;
}

words process::await_lines(std::size_t count) {
  while (sorted_lines(seen_.out).size() < count)
    if (!read_more()) throw std::runtime_error{"the output ended: " + seen_.out + seen_.err};
  return sorted_lines(seen_.out);
}

outcome process::finish() {
  while (read_more()) {
  }
  int status = 0;
  require(::waitpid(std::exchange(pid_, -1), &status, 0) > 0, "waitpid");
  seen_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return seen_;
}

std::ostream& operator<<(std::ostream& stream, const outcome& ended) {
  return stream << "status " << ended.status << "\n--- stdout\n"
                << ended.out << "--- stderr\n"
                << ended.err;
}

words operator+(words first, const words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

words sorted_lines(std::string_view text) {
  words lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace odeon::test
