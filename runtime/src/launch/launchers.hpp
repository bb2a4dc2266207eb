#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "launch/bootstrap.hpp"
#include "odeon/runtime/detail/launch/failure_line.hpp"

/// The kinds of bootstrap, and what they share.
namespace odeon::detail {

using part_list = std::vector<std::vector<std::byte>>;

/// Joins the job of `odeon run`.
result<std::unique_ptr<bootstrap>> join_odeon_run(int launcher_socket);

/// Joins the job of `mpirun` or `srun --mpi=pmix`.
result<std::unique_ptr<bootstrap>> join_pmix();

/// What a rank of a PMIx launcher has in place of the default action of SIGTERM.
void linger_then_die(int signal);

/// `status` as an exit status that cannot be taken for success.
constexpr int failure_status(int status) noexcept {
  return status > 0 && status < 256 ? status : 1;
}

}  // namespace odeon::detail
