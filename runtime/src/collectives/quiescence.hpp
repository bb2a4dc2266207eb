#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <utility>

#include "calls/dispatcher.hpp"
#include "collectives/waves.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/personas/task.hpp"

namespace odeon::detail {

/// Finds the moment when the whole job has nothing left to do: each rank reports the credit that it
/// has taken and been sent whenever it is idle, until two waves agree and balance. It belongs to
/// the master persona.
class quiescence {
 public:
  /// What a request does once a rank is lost.
  enum class on_loss : std::uint8_t {
    go_on,  ///< It needs every survivor.
    fail,   ///< For a step among collectives, which a survivor that saw one fail never reaches.
  };

  quiescence(actor_rank& host, const dispatcher& calls, waves own, const team& roll_call)
      : host_{host}, calls_{calls}, waves_{std::move(own)}, roll_call_{roll_call} {}

  /// Any thread. Requests are served one after another, since their waves share one sequence.
  /// `call` is the program's, if that is not `quiesce` itself.
  void request(on_loss rule, completion<void> done, const char* call = nullptr);

  /// One attempt, on other waves. This rank joins none while it `is_busy`, which any thread asks.
  task<> detect(const waves& own, std::function<bool()> is_busy);

  void describe_waits(std::vector<std::string>& waits) const;

  /// Drops the requests, once the master has closed.
  void close() { requests_.clear(); }

 private:
  struct pending {
    on_loss rule;
    completion<void> done;
    const char* call;
  };

  void serve_next();
  task<> serve(on_loss rule);
  future<counts<2>> sample_when_idle(const std::function<bool()>& is_busy);

  actor_rank& host_;
  const dispatcher& calls_;
  waves waves_;
  /// Not the waves' team: a survivor may skip a roll call, and join the next waves, before it knows
  /// of the loss.
  team roll_call_;
  std::deque<pending> requests_;
};

}  // namespace odeon::detail
