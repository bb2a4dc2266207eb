#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "file/file_state.hpp"
#include "file/limits.hpp"
#include "site/message_router.hpp"
#include "site/metadata_owner.hpp"
#include "site/staging_buffer.hpp"

namespace odeon::io::detail {

using odeon::detail::disk_lane;

/// What the tasks of one agent share. It belongs to them.
struct site {
  site(std::shared_ptr<file_state> shared, const team& ranks)
      : state{std::move(shared)}, support{ranks}, talk{ranks}, moves{ranks}, post{ranks, *state} {}

  /// A future of `work()`. The agent may be destroyed meanwhile, so the work owns what it uses.
  template <class F>
  auto on_disk(disk_lane lane, F work) const {
    using value = std::invoke_result_t<F&>;
    auto [outcome, done] = odeon::detail::make_future<value>();
    support.on_disk(lane,
                    [work = std::optional{std::move(work)}, done = std::move(done)]() mutable {
                      result<value> made = odeon::detail::attempt<value>(*work);
                      work.reset();
                      done(std::move(made));
                    });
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
  /// Runs the task beside its caller. If it throws, that is given to `abort`.
  future<> beside(task<> work);

  /// Any rank on its own.
  task<metadata_reply> ask_owner(metadata_request wanted);
  /// The metadata owner's side of that, until the message router is shut.
  task<> serve_metadata();

  [[nodiscard]] int rank() const noexcept { return state->who().rank; }

  std::shared_ptr<file_state> state;
  odeon::detail::io_support support;
  /// The program's calls take place on the first team, and the rounds behind them on the second.
  team talk;
  team moves;
  message_router post;
  staging_buffer fragments{support.host().face(), *state};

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

  /// Once it is set, nothing more is committed.
  fault failure;
  bool has_unflushed_changes = false;

 private:
  bool is_asking_owner_ = false;
};

}  // namespace odeon::io::detail
