#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collectives/quiescence.hpp"
#include "collectives/waves.hpp"
#include "odeon/runtime/config.hpp"

namespace odeon::detail {

/// Lets all that can still run come to its end once every `app` has returned, and fails a job that
/// stays busy. It belongs to the master persona.
class remaining_work {
 public:
  remaining_work(actor_rank& host, const dispatcher& calls, quiescence& quiet, waves& own,
                 const config& settings)
      : host_{host}, calls_{calls}, quiet_{quiet}, waves_{own}, settings_{settings} {}

  /// Collective. A job that has `served` is stopping on an order, and waits for no delayed message.
  task<> finish(bool served, std::function<void()> on_all_returned);

  /// Any thread, while the master gets no turn.
  [[nodiscard]] error stuck_master() const;

 private:
  [[nodiscard]] error still_busy(const std::vector<std::string>& busy) const;
  [[nodiscard]] bool awaits_server() const;
  task<> let_calls_arrive();
  task<> run_exit_handlers(bool served, std::function<bool()> is_busy);
  void begin_grace();
  task<> watch_grace(time_point deadline, int grace);
  [[nodiscard]] std::vector<std::string> describe_busy(bool is_last_look);

  actor_rank& host_;
  const dispatcher& calls_;
  quiescence& quiet_;
  waves& waves_;
  const config& settings_;
  /// What may never come is waited for until then.
  time_point horizon_;
  bool has_begun_ = false;
  /// The work has one period of grace, and the exit handlers another.
  int graces_ended_ = 0;
  std::uint64_t traffic_seen_ = 0;
};

}  // namespace odeon::detail
