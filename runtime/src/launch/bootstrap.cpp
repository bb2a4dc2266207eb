#include "launch/bootstrap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "launch/launchers.hpp"
#include "launch/placement/start_hwloc.hpp"
#include "launch/setting_values.hpp"
#include "launch/watchdog.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/runtime/detail/launch/launch_protocol.hpp"
#include "odeon/runtime/detail/launch/standard_output.hpp"

namespace odeon::detail {
namespace {

/// A rank that no launcher of Odeon's watches. The others find it gone when its links close.
class unwatched_rank : public bootstrap {
 public:
  void finish() noexcept final {}

  [[noreturn]] void abort(int status, std::string_view reason) noexcept final {
    const std::scoped_lock only_one{aborting_};
    print_failure(rank(), reason, prints_json);
    std::_Exit(failure_status(status));
  }

 private:
  std::mutex aborting_;
};

class lone_rank final : public unwatched_rank {
 public:
  [[nodiscard]] int rank() const noexcept override { return 0; }
  [[nodiscard]] int size() const noexcept override { return 1; }

  result<part_list> allgather(fabric::bytes mine) override {
    return part_list{{mine.begin(), mine.end()}};
  }
};

class member_rank final : public unwatched_rank {
 public:
  explicit member_rank(const membership& members)
      : rank_{members.rank}, size_{members.size}, gather_{members.allgather} {}

  [[nodiscard]] int rank() const noexcept override { return rank_; }
  [[nodiscard]] int size() const noexcept override { return size_; }

  /// The program's allgather takes parts of one length, so the lengths go first.
  result<part_list> allgather(fabric::bytes mine) override {
    const heading own{rank_, size_, mine.size()};
    std::vector<heading> headings(static_cast<std::size_t>(size_));
    gather_(std::as_bytes(std::span{&own, 1}), std::as_writable_bytes(std::span{headings}));
    std::size_t longest = 1;
    for (int place = 0; const heading& each : headings) {
      if (each.rank != place || each.size != size_)
        return error{errc::invalid_argument,
                     fmt::format("the membership's allgather put rank {} of {} in place {} of {}",
                                 each.rank, each.size, place, size_)};
      longest = std::max(longest, each.bytes);
      ++place;
    }

    std::vector<std::byte> padded{mine.begin(), mine.end()};
    padded.resize(longest);
    std::vector<std::byte> all(longest * headings.size());
    gather_(padded, all);
    part_list parts;
    for (const heading& each : headings) {
      const auto part = std::span{all}.subspan(parts.size() * longest, each.bytes);
      parts.emplace_back(part.begin(), part.end());
    }
    return parts;
  }

 private:
  struct heading {
    int rank = -1;
    int size = 0;
    std::size_t bytes = 0;
  };

  int rank_;
  int size_;
  const decltype(membership::allgather)& gather_;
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

result<> prepare_process(bool shares_output) {
  raise_descriptor_limit();
  if (shares_output) write_output_by_lines();
  return fill_standard_descriptors();
}

}  // namespace

void linger_then_die(int signal) {
  constexpr timespec moment{.tv_sec = 0, .tv_nsec = 50'000'000};
  ::nanosleep(&moment, nullptr);
  static_cast<void>(std::raise(signal));
}

namespace {

result<std::unique_ptr<bootstrap>> join_launcher(duration timeout) {
  const char* const socket_text = std::getenv(launch::socket_variable);
  const bool has_pmix = std::getenv("PMIX_NAMESPACE") != nullptr;
  const bool has_launcher = socket_text != nullptr || has_pmix;
  if (auto prepared = prepare_process(has_launcher); !prepared) return prepared.error();
  watchdog joining;
  if (has_launcher && timeout > duration::zero())
    joining.arm(timeout, [timeout] {
      print_failure(-1,
                    fmt::format("the job's launcher has not answered within start_timeout ({})",
                                show_value(timeout)),
                    false);
      std::_Exit(1);
    });
  if (socket_text != nullptr) {
    int launcher_socket = -1;
    if (!parse_value(socket_text, launcher_socket))
      return error{errc::invalid_argument,
                   fmt::format("{} is for odeon run to set", launch::socket_variable)};
    return join_odeon_run(launcher_socket);
  }
  if (has_pmix) {
    if constexpr (ODEON_WITH_PMIX == 1) {
      return join_pmix();
    } else {
      return error{errc::unavailable,
                   "mpirun and srun need PMIx, and this Odeon was built with ODEON_WITH_PMIX=OFF; "
                   "start the job with odeon run"};
    }
  }
  if (auto alone = refuse_other_launchers(); !alone) return alone.error();
  return std::unique_ptr<bootstrap>{std::make_unique<lone_rank>()};
}

}  // namespace

result<std::unique_ptr<bootstrap>> open_bootstrap(duration timeout) {
  std::shared_ptr<void> hwloc = start_hwloc();
  result<std::unique_ptr<bootstrap>> line = join_launcher(timeout);
  if (line) (*line)->hwloc = std::move(hwloc);
  return line;
}

result<std::unique_ptr<bootstrap>> open_bootstrap(const membership& members) {
  if (members.rank < 0 || members.rank >= members.size)
    return error{errc::invalid_argument,
                 fmt::format("a membership cannot be rank {} of {}", members.rank, members.size)};
  if (!members.allgather) return error{errc::invalid_argument, "the membership has no allgather"};
  if (auto prepared = prepare_process(members.size > 1); !prepared) return prepared.error();
  return std::unique_ptr<bootstrap>{std::make_unique<member_rank>(members)};
}

}  // namespace odeon::detail
