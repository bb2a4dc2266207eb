#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launch/bootstrap.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/run.hpp"
#include "rank/fault_source.hpp"

namespace odeon::detail {

struct program_options {
  config settings;
  std::vector<std::string> args;
  fault_source* faults = nullptr;
  std::function<void(const error&)> on_failure{};
};

/// Runs `app` as this process's rank, and gives its status. `program_threads` are those that were
/// there before Odeon or its libraries started any.
int run_program(bootstrap& line, const program_options& given, std::vector<int> program_threads,
                const application& app);

}  // namespace odeon::detail
