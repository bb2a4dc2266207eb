#pragma once

#include <filesystem>

#include "outcome.hpp"
#include "process.hpp"
#include "roles.hpp"

namespace odeon::scenario {

/// One run of a script, in a process and a folder of its own.
class trial {
 public:
  trial(run_options options, roles own);

  [[nodiscard]] const run_options& options() const noexcept { return options_; }
  /// Waits for it.
  outcome finish();

 private:
  struct scratch {
    scratch();
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;
    ~scratch();

    std::string path;
  };

  run_options options_;
  scratch folder_;
  child process_;
};

/// Takes faults away from a failed run for as long as it fails in the same way. It changes both,
/// and tells `on_trial` how many faults are left.
void shrink(run_options& options, outcome& failed, roles own,
            const std::function<void(std::size_t)>& on_trial);

}  // namespace odeon::scenario
