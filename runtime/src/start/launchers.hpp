#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "start/bootstrap.hpp"

/// The kinds of bootstrap, and what they share.
namespace odeon::detail {

using part_list = std::vector<std::vector<std::byte>>;

/// Joins the job of `odeon run`.
result<std::unique_ptr<bootstrap>> join_odeon_run(int door);

/// Joins the job of `mpirun` or `srun --mpi=pmix`.
result<std::unique_ptr<bootstrap>> join_pmix();

/// Writes out what the program has printed, unless another thread is in the middle of printing.
void flush_output() noexcept;

/// Flushes the output, then prints "odeon: rank R: REASON".
void print_failure(int rank, std::string_view reason) noexcept;

/// `status` as an exit status that cannot be taken for success.
constexpr int failure_status(int status) noexcept {
  return status > 0 && status < 256 ? status : 1;
}

}  // namespace odeon::detail
