#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/runtime/membership.hpp"

namespace odeon::detail {

/// This process's line to whatever started the job: `odeon run`, a PMIx launcher, the program that
/// embeds it, or nothing.
class bootstrap {
 public:
  virtual ~bootstrap() = default;

  [[nodiscard]] virtual int rank() const noexcept = 0;
  [[nodiscard]] virtual int size() const noexcept = 0;

  /// Whether a launcher started this rank, and carries its `allgather`.
  [[nodiscard]] virtual bool has_launcher() const noexcept { return false; }

  /// Blocks until every rank has given its part, and returns them by rank. It may be called many
  /// times, by one thread at a time, but not always the same one.
  virtual result<std::vector<std::vector<std::byte>>> allgather(fabric::bytes mine) = 0;

  /// Says that the job goes on if this rank dies. There is no `allgather` after it.
  virtual void allow_death() noexcept {}
  /// Says that the job has ended without these ranks, whose processes may be stopped but not gone.
  virtual void write_off(const std::vector<int>& /*lost*/) noexcept {}

  /// Says that this rank drains when told to stop, and has ended within `limit` of that. Gives a
  /// descriptor that is readable once the launcher says so, until the next `allgather`. Gives -1 if
  /// the launcher only sends signals.
  [[nodiscard]] virtual int offer_drain(duration /*limit*/) noexcept { return -1; }

  /// Says that this rank ends in order. A rank that exits without it has died.
  virtual void finish() noexcept = 0;

  /// Prints "odeon: rank R: REASON", ends the whole job with `status`, and exits without running
  /// destructors. Any thread, even during `allgather`.
  [[noreturn]] virtual void abort(int status, std::string_view reason) noexcept = 0;

  /// Aborts with status 1 because the start takes too long. A launcher that knows which ranks are
  /// missing from the `allgather` adds that to the reason.
  virtual void give_up_waiting(std::string_view reason) noexcept { abort(1, reason); }

  /// Whether that line is one of the JSON log. It is set before any thread starts.
  bool prints_json = false;
  /// From `start_hwloc`, since joining a launcher starts a thread.
  std::shared_ptr<void> hwloc;
};

/// Makes this process fit to be a rank, and joins the job that the environment describes. It ends
/// the process if the launcher has not answered within `timeout`, unless that is 0.
result<std::unique_ptr<bootstrap>> open_bootstrap(duration timeout = {});

/// The same through the program's own allgather. `members` must outlive its last `allgather`.
result<std::unique_ptr<bootstrap>> open_bootstrap(const membership& members);

}  // namespace odeon::detail
