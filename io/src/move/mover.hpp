#pragma once

#include <deque>
#include <memory>

#include "move/stage.hpp"
#include "move/window.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

/// Both carry out this rank's side of a stage, and give the first failure of its disk. They end
/// only once nothing uses the program's memory any more, and throw if the message router was shut.
task<fault> write_stage(site& here, std::shared_ptr<const stage> plan);
task<fault> read_stage(site& here, std::shared_ptr<const stage> plan);

/// What the two have in common. After a failure, a rank spares its disk but keeps to the protocol.
class mover {
 public:
  mover(site& at, std::shared_ptr<const stage> what) noexcept : here{at}, plan{std::move(what)} {}

  /// Runs the tasks side by side, and waits for the disk.
  task<fault> run(std::vector<task<>> parts);

  /// Starts a duty that needs no window, if it is one.
  task<bool> try_direct(const duty& job);
  [[nodiscard]] std::shared_ptr<window> new_window(const duty& job) const;
  /// What the answer to an ask may take, with a little for the messages themselves.
  [[nodiscard]] std::uint64_t cost_of(const contribution& theirs,
                                      bool with_elements) const noexcept;
  void ask(const contribution& theirs, message_kind how = message_kind::ask);

  /// Waits for work on the disk, and counts it or notes its failure.
  task<> settle(const share& part, future<file_statistics> work);
  void fail(const share& part, const error& cause);

  site& here;
  const std::shared_ptr<const stage> plan;
  fault trouble;
  /// Those that have a window, oldest first.
  std::deque<future<>> windows_under_way;

 private:
  std::deque<future<>> direct_under_way_;
};

}  // namespace odeon::io::detail
