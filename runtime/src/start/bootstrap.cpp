#include "start/bootstrap.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "odeon/runtime/detail/launch_protocol.hpp"
#include "placement/affinity.hpp"
#include "start/launchers.hpp"
#include "start/setting_values.hpp"

namespace odeon::detail {
namespace {

class lone_rank final : public bootstrap {
 public:
  [[nodiscard]] job_shape shape() const noexcept override { return {}; }

  result<part_list> allgather(fabric::bytes mine) override {
    return part_list{{mine.begin(), mine.end()}};
  }

  void finish() noexcept override {}

  [[noreturn]] void abort(int status, std::string_view reason) noexcept override {
    const std::scoped_lock only_one{aborting_};
    print_failure(0, reason);
    std::_Exit(failure_status(status));
  }

 private:
  std::mutex aborting_;
};

/// Launchers without PMIx would start many lone ranks, each of which does the whole job.
result<> refuse_other_launchers() {
  for (const char* variable : {"SLURM_NTASKS", "PMI_SIZE"}) {
    const char* text = std::getenv(variable);
    int tasks = 1;
    if (text == nullptr || !parse_value(text, tasks) || tasks <= 1) continue;
    return error{errc::unavailable,
                 fmt::format("{} is {}, but there is no PMIx server to find the other ranks; start "
                             "the job with srun --mpi=pmix, Open MPI's mpirun or odeon run",
                             variable, tasks)};
  }
  return {};
}

}  // namespace

result<std::unique_ptr<bootstrap>> open_bootstrap() {
  const result<std::vector<int>> cpus = allowed_cpus();
  if (!cpus) return cpus.error();

  if (const char* text = std::getenv(launch::door_variable)) {
    int door = -1;
    if (!parse_value(text, door))
      return error{errc::invalid_argument,
                   fmt::format("{} is for odeon run to set", launch::door_variable)};
    return join_odeon_run(door, *cpus);
  }
  if (std::getenv("PMIX_NAMESPACE") != nullptr) return join_pmix(*cpus);
  if (auto alone = refuse_other_launchers(); !alone) return alone.error();
  return std::unique_ptr<bootstrap>{std::make_unique<lone_rank>()};
}

std::vector<std::vector<int>> to_cpu_lists(const part_list& parts) {
  std::vector<std::vector<int>> lists;
  for (const auto& part : parts) {
    auto& cpus = lists.emplace_back(part.size() / sizeof(int));
    if (!cpus.empty()) std::memcpy(cpus.data(), part.data(), cpus.size() * sizeof(int));
  }
  return lists;
}

void flush_output() noexcept {
  if (::ftrylockfile(stdout) != 0) return;
  static_cast<void>(std::fflush(stdout));
  ::funlockfile(stdout);
}

void print_failure(int rank, std::string_view reason) noexcept {
  flush_output();
  ::dprintf(STDERR_FILENO, "odeon: rank %d: %.*s\n", rank, static_cast<int>(reason.size()),
            reason.data());
}

}  // namespace odeon::detail
