#pragma once

#include <caf/actor.hpp>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "file/file_state.hpp"
#include "file/limits.hpp"
#include "site/disk_work.hpp"
#include "site/metadata_owner.hpp"

namespace odeon::io::detail {

/// What the tasks of one agent share. It belongs to them.
struct site {
  site(std::shared_ptr<file_state> shared, const team& ranks);
  site(const site&) = delete;
  site& operator=(const site&) = delete;

  /// A future of `work()`: see `run_on_disk`.
  template <class F>
  auto on_disk(disk_lane lane, F work) const {
    auto [outcome, done] = odeon::detail::make_future<std::invoke_result_t<F&>>();
    run_on_disk(support, lane, std::move(work), std::move(done));
    return std::move(outcome);
  }

  /// Collective: the same fault on every rank. It is noted if it is fatal.
  task<fault> spread(const team& ranks, fault own);
  void note(const fault& trouble) {
    if (trouble.is_fatal) failure.add(trouble);
  }

  /// For an exception in the middle of an exchange, which the other ranks cannot hear of. They do
  /// hear of a loss, and anything else ends the job.
  void abort(const error& cause);

  [[nodiscard]] int rank() const noexcept { return state->who().rank; }

  std::shared_ptr<file_state> state;
  odeon::detail::io_support support;
  /// The program's calls take place on the first team, and the rounds behind them on the second.
  team talk;
  team moves;

  file_limits limits;
  /// As ranks of the team.
  std::vector<int> aggregators;
  /// By rank of the team. Where the file system is not coherent, only the metadata owner's host
  /// opens it.
  std::vector<bool> opens_file;
  /// Null on a rank that does not.
  std::shared_ptr<stored_file> file;
  /// Only on the team's first rank.
  std::shared_ptr<metadata_owner> owner;
  /// This rank's, while the file is open: see `start_aggregator`.
  caf::actor aggregator;

  /// Once it is set, nothing more is committed.
  fault failure;
  /// Why some ranks will make no more collective calls: a loss, or a `close` that only they made.
  std::optional<error> ending;
  bool has_unflushed_changes = false;

 private:
  /// The aggregator hears of it too.
  void break_off(const error& cause);

  std::shared_ptr<odeon::detail::loss_listener> losses_;
};

/// Ends the job for an error in the middle of an exchange, unless the other ranks hear of it.
void report_broken_exchange(const odeon::detail::io_support& support, const file_state& file,
                            const error& cause);

}  // namespace odeon::io::detail
