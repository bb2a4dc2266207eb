#pragma once

#include <functional>
#include <optional>
#include <string>

#include "life/waves.hpp"
#include "odeon/actors/detail/node.hpp"
#include "odeon/personas/task.hpp"

namespace odeon::detail {

/// Ends a job in which every rank waits for something that cannot come. A rank joins the next wave
/// only while it is stuck, so a busy job pays one timer for each rank, and no messages.
class deadlock_watch {
 public:
  struct hooks {
    /// Whether a thread that is not the runtime's could still make something happen. Any thread.
    std::function<bool()> outside_threads;
    /// What this rank waits for.
    std::function<std::string()> describe;
  };

  deadlock_watch(node& host, waves own, hooks ask)
      : host_{host}, waves_{std::move(own)}, ask_{std::move(ask)} {}

  /// Runs on the master persona until `stop`.
  task<> watch();
  void stop() noexcept { stopped_ = true; }

 private:
  enum count : std::size_t { charged, arrived, frames_sent, frames_received, relievable, all };
  using sample = counts<all>;

  future<std::optional<sample>> sample_later();
  std::optional<sample> sample_if_stuck();
  task<> watch_until_loss();
  task<> report();

  node& host_;
  waves waves_;
  hooks ask_;
  bool stopped_ = false;
};

}  // namespace odeon::detail
