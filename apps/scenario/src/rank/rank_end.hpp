#pragma once

#include <memory>
#include <mutex>
#include <odeon/runtime/faults.hpp>

#include "rank/resident.hpp"

namespace odeon::scenario {

class agent;

/// One life of a rank as a script reaches it, simulated or real. Any thread may call it.
class rank_end {
 public:
  /// With no application, the rank serves the script's commands.
  rank_end(rank_context context, const application* app)
      : context_{std::move(context)}, app_{app} {}

  /// What the rank runs. This must outlive it.
  task<int> live(runtime& rt);

  void command(value given);
  /// Null once the rank has left its application, whose last answers are in the event "left".
  value answer(const value& question);

 private:
  void set(runtime* rt, agent* serving);

  rank_context context_;
  const application* app_;
  std::shared_ptr<resident> resident_;
  std::mutex lock_;
  bool has_begun_ = false;
  runtime* rt_ = nullptr;
  agent* agent_ = nullptr;
};

/// Does what a verb of lua/faults.lua asks.
void apply_rule(const testing::faults& to, const value& rule);

}  // namespace odeon::scenario
