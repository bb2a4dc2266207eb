#include "children.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "odeon/fabric/detail/base/posix.hpp"
#include "program.hpp"

namespace odeon::command {
namespace {

/// Reads every process's parent, because not every kernel lists a process's children.
std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc", unreadable}) {
    // "PID (NAME) STATE PARENT ...", where NAME may hold any character.
    std::string text;
    std::ifstream file{entry.path() / "stat"};
    std::getline(file, text, '\0');
    std::istringstream after_name{text.substr(text.rfind(')') + 1)};
    char state = 0;
    pid_t parent = 0;
    if (text.find(')') != std::string::npos && after_name >> state >> parent &&
        parent == ::getpid())
      children.push_back(std::stoi(text));
  }
  return children;
}

}  // namespace

void adopt_orphans() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    throw detail::system_failure("cannot adopt the job's processes");
}

pid_t fork_tied(int signal) {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw detail::system_failure("cannot start a process");
  if (child == 0 && (::prctl(PR_SET_PDEATHSIG, signal) != 0 || ::getppid() != parent)) ::_exit(1);
  return child;
}

void kill_descendants() noexcept {
  using namespace std::chrono_literals;
  using std::chrono::steady_clock;
  // A process that waits for a dead file server or device does not end even of SIGKILL.
  const auto deadline = steady_clock::now() + 30s;
  // A child keeps its id until it is reaped here, so no signal can reach a stranger.
  while (::waitpid(-1, nullptr, WNOHANG) >= 0) {
    std::vector<pid_t> killed = own_children();
    std::erase_if(killed, [](pid_t child) { return ::kill(child, SIGKILL) != 0; });
    if (killed.empty()) return;
    const auto has_ended = [](pid_t child) { return ::waitpid(child, nullptr, WNOHANG) != 0; };
    do {
      if (steady_clock::now() > deadline)
        return complain("process " + std::to_string(killed.front()) +
                        " of the job is left: it has not ended within 30 s of SIGKILL");
      std::this_thread::sleep_for(1ms);
      std::erase_if(killed, has_ended);
    } while (!killed.empty());
  }
}

}  // namespace odeon::command
