#include "trial.hpp"

#include <poll.h>

#include <cctype>
#include <csignal>
#include <cstdlib>

#include "director.hpp"

namespace odeon::scenario {
namespace {

/// Counts and times change as faults go.
std::string kind_of_failure(const outcome& ended) {
  std::string kind = ended.message.substr(0, ended.message.find('\n'));
  std::erase_if(kind, [](unsigned char each) { return std::isdigit(each) != 0; });
  return ended.end == verdict::failed ? ended.where + kind : "";
}

}  // namespace

trial::scratch::scratch() : path{std::filesystem::temp_directory_path() / "odeon-XXXXXX"} {
  if (::mkdtemp(path.data()) == nullptr)
    throw std::system_error{errno, std::generic_category(), path};
}

trial::scratch::~scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

trial::trial(run_options options, roles own)
    : options_{std::move(options)}, process_{[&](line& parent) {
        direct(options_, own, folder_.path, parent);
        return 0;
      }} {}

outcome trial::finish() {
  // It stops itself at its limit, unless it is beyond help.
  const std::chrono::milliseconds patience = options_.timeout + std::chrono::seconds{10};
  pollfd watched{process_.talk().descriptor(), POLLIN, 0};
  if (::poll(&watched, 1, static_cast<int>(patience.count())) == 0) process_.signal(SIGKILL);
  if (const std::optional<value> said = process_.talk().receive(true)) return *said;
  const int status = process_.reap();
  outcome crashed;
  crashed.end = verdict::failed;
  crashed.message = status < 0 ? "the run crashed with " + signal_name(-status)
                               : fmt::format("the run exited with the status {}", status);
  return crashed;
}

/// Delta debugging: it tries to do without each half, then each quarter, and so on.
void shrink(run_options& options, outcome& failed, roles own,
            const std::function<void(std::size_t)>& on_trial) {
  constexpr int most_trials = 1000;
  const std::string wanted = kind_of_failure(failed);
  const auto fails_without = [&](std::size_t begin, std::size_t end) {
    run_options fewer = options;
    fewer.only.emplace();
    for (std::size_t at = 0; at < failed.faults.size(); ++at)
      if (at < begin || at >= end) fewer.only->insert(failed.faults[at].name);
    outcome ended = trial{fewer, own}.finish();
    if (kind_of_failure(ended) != wanted) return false;
    options = fewer;
    failed = std::move(ended);
    return true;
  };
  int trials = 0;
  for (std::size_t size = failed.faults.size(); size > 0;) {
    bool has_shrunk = false;
    for (std::size_t begin = 0; begin < failed.faults.size() && ++trials <= most_trials;) {
      on_trial(failed.faults.size());
      const bool is_needless = fails_without(begin, begin + size);
      has_shrunk |= is_needless;
      begin += is_needless ? 0 : size;
    }
    if (size > 1 || !has_shrunk) size = size == 1 ? 0 : (size + 1) / 2;
  }
  if (!options.only && failed.faults.empty()) return;
  // Some that were allowed no longer happen.
  options.only.emplace();
  for (const injected_fault& each : failed.faults) options.only->insert(each.name);
}

}  // namespace odeon::scenario
