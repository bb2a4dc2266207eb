#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::detail {

struct job_shape {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among the ranks on this host.
  int local_size = 1;
  /// The allowed CPUs of each rank on this host, by local rank. Empty means the same for all.
  std::vector<std::vector<int>> local_cpus{};
};

/// This process's line to whatever started the job: `odeon run`, a PMIx launcher, or nothing.
class bootstrap {
 public:
  virtual ~bootstrap() = default;

  [[nodiscard]] virtual job_shape shape() const noexcept = 0;

  /// Blocks until every rank has given its part, and returns them by rank. It may be called many
  /// times, by one thread at a time, but not always the same one.
  virtual result<std::vector<std::vector<std::byte>>> allgather(fabric::bytes mine) = 0;

  /// Says that this rank ends in order. A rank that exits without it has died.
  virtual void finish() noexcept = 0;

  /// Prints "odeon: rank R: REASON", ends the whole job with `status`, and exits without running
  /// destructors. Any thread, even during `allgather`.
  [[noreturn]] virtual void abort(int status, std::string_view reason) noexcept = 0;
};

/// Joins the job, which waits for its other ranks on this host.
result<std::unique_ptr<bootstrap>> open_bootstrap();

}  // namespace odeon::detail
