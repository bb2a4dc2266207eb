#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "collectives/waves.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/personas/task.hpp"

namespace odeon::detail {

/// Ends a job in which every rank waits for something that cannot come. A rank joins the next wave
/// only while it is stuck, so a busy job pays one timer for each rank, and no messages.
///
/// The waves need every master. A rank whose worker a scoped actor blocks therefore sends a token
/// round the ranks instead, which gathers the same sums.
class deadlock_watch {
 public:
  struct hooks {
    /// Whether a thread that is not the runtime's could still make something happen. Any thread.
    std::function<bool()> outside_threads;
    /// What this rank waits for.
    std::function<std::string()> describe;
  };

  deadlock_watch(actor_rank& host, waves own, hooks ask)
      : host_{host}, waves_{std::move(own)}, ask_{std::move(ask)} {}

  /// Runs on the master persona until `stop`.
  task<> watch();
  void stop() noexcept { stopped_ = true; }

  /// By the standby thread, as `actor_rank::stand_by` describes.
  void look(const mark_source& blocked);
  /// By the poller. Returns whether the records are a token.
  bool take_token(fabric::bytes records);

 private:
  enum count : std::size_t { charged, arrived, frames_sent, frames_received, relievable, all };
  using sample = counts<all>;

  struct token {
    std::int32_t origin;
    /// How many ranks its origin had lost. It passes only those that agree.
    std::int32_t losses;
    /// The total of a round that had ended when this one began.
    sample previous;
    /// Not 0 if that round found only held-back actors that wait for each other.
    std::uint64_t forgives;
    sample total;
  };

  future<std::optional<sample>> sample_later();
  std::optional<sample> sample_if_stuck(const mark_source& blocked);
  [[nodiscard]] static bool is_at_rest(const sample& total, const std::optional<sample>& previous);
  [[nodiscard]] std::int32_t count_losses() const;
  void pass_token(const mark_source& blocked);
  void end_round(const token& returned);
  task<> watch_until_loss();
  task<> report();

  actor_rank& host_;
  waves waves_;
  hooks ask_;
  std::atomic<bool> stopped_{false};

  std::mutex lock_;
  /// It stays until this rank is stuck, or another takes its place.
  std::optional<token> held_;
  /// No round gives this first value.
  sample last_total_{0, 0, 0, 0, ~std::uint64_t{0}};
  bool forgives_next_ = false;
  time_point next_round_;
};

}  // namespace odeon::detail
