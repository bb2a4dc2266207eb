#include "launch/this_process.hpp"
#include "odeon/runtime/cluster.hpp"
#include "rank/program.hpp"
#include "testing/fault_plan.hpp"

namespace odeon {

int testing::run_with_faults(const config& settings, const membership& job,
                             std::vector<std::string> args, const faults& injected,
                             std::function<void(const error&)> on_failure, const application& app) {
  std::vector<int> threads = detail::thread_ids();
  const std::unique_ptr<detail::bootstrap> line = detail::open_bootstrap(job).value();
  const detail::program_options given{settings, std::move(args), &detail::fault_plan::of(injected),
                                      std::move(on_failure)};
  return detail::run_program(*line, given, std::move(threads), app);
}

}  // namespace odeon
