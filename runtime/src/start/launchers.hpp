#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "start/bootstrap.hpp"

/// The kinds of bootstrap, and what they share.
namespace odeon::detail {

using part_list = std::vector<std::vector<std::byte>>;

/// Joins the job of `odeon run`. `cpus` are this rank's allowed ones.
result<std::unique_ptr<bootstrap>> join_odeon_run(int door, const std::vector<int>& cpus);

/// Joins the job of `mpirun` or `srun --mpi=pmix`.
result<std::unique_ptr<bootstrap>> join_pmix(const std::vector<int>& cpus);

/// Turns parts that each hold an array of `int` into `job_shape::local_cpus`.
std::vector<std::vector<int>> to_cpu_lists(const part_list& parts);

/// Writes out what the program has printed, unless another thread is in the middle of printing.
void flush_output() noexcept;

/// Flushes the output, then prints "odeon: rank R: REASON".
void print_failure(int rank, std::string_view reason) noexcept;

/// `status` as an exit status that cannot be taken for success.
constexpr int failure_status(int status) noexcept {
  return status > 0 && status < 256 ? status : 1;
}

}  // namespace odeon::detail
