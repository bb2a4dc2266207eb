#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/detail/transfers/traffic.hpp"

namespace odeon {
struct statistics;
}

namespace odeon::detail {

class actor_rank;

/// What a rank is doing, and has under way: for quiescence, the search for deadlocks and
/// statistics. Any thread may call it.
class rank_activity {
 public:
  explicit rank_activity(actor_rank& rank) noexcept : rank_{rank} {}

  /// How many held-back actors hold a peer's credit, and so will get a turn in the end.
  [[nodiscard]] std::size_t count_relievable() const;
  /// Gives them that turn soon, however much they have overdrawn.
  void forgive_debts();

  /// A value that is the same twice only if no task, callback or actor could run in between. Empty
  /// if one can run now. Held-back actors and personas that nobody holds count only if `strictly`.
  [[nodiscard]] std::optional<std::uint64_t> idle_mark(bool strictly) const;
  /// As `idle_mark`, for what no worker sees: a stream between its ticks, and the actors that have
  /// their own threads. It only rises.
  [[nodiscard]] std::optional<std::uint64_t> background_mark() const;
  /// If the calling thread is an actor's own, that mark leaves it out from now on.
  void ignore_this_thread();
  /// Whether that thread of the kernel is a detached actor's that waits for a message, or stands in
  /// for a blocked worker.
  [[nodiscard]] bool is_parked_thread(int id) const;
  /// Calls `watch` each time a thread runs out of work, until it returns true.
  void watch_idleness(std::function<bool()> watch);
  [[nodiscard]] traffic count_traffic() const;
  [[nodiscard]] statistics count_all() const;

  /// Sends the credit and the releases of proxies that would otherwise wait for more. Returns
  /// whether a proxy was released.
  bool settle_accounts();
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  actor_rank& rank_;
};

}  // namespace odeon::detail
