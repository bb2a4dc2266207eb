#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "odeon/runtime/detail/tasks/queued_task.hpp"

namespace odeon::detail {

/// Moves tasks between ranks along lifelines: rank r gives to the ranks r + 1, r + 2, r + 4 and so
/// on, around the ring. Each of those is taken to be idle until it has been given something, and
/// says so when it is again. So an idle rank sends nothing, and can sleep.
///
/// A scope's parts form a tree, as in Dijkstra and Scholten's method: the loan that begins a part
/// stays open until that part has ended, and any other joins the part that is there. Any thread may
/// call it.
class task_trade {
 public:
  explicit task_trade(task_pool& pool) noexcept : pool_{pool} {}

  void attach(actor_rank& host);
  /// Every `app` has returned: no task moves from now on.
  void stop();
  /// Nothing is sent from now on.
  void close();
  [[nodiscard]] bool is_closed() const noexcept { return is_closed_.load(); }
  void lose(const peer_link& link);

  [[nodiscard]] bool has_demand() const noexcept {
    return has_demand_.load(std::memory_order_relaxed);
  }
  /// Shares the pool's surplus with the idle ranks.
  void meet_demand();
  /// A worker has found nothing in this rank.
  void ask_for_more() {
    if (has_suppliers_.load(std::memory_order_relaxed)) [[unlikely]]
      ask_suppliers();
  }
  [[nodiscard]] std::uint64_t lent() const noexcept { return lent_.load(); }

  /// For a scope that has a number.
  void tell_of_failure(const scope_core& failed, int rank) noexcept;
  void forget(const scope_core& ended) noexcept;

  /// What other ranks call.
  void note_demand(int rank);
  void note_failure(const task_ticket& name, const error& cause);
  [[nodiscard]] scope_hold receive(const task_ticket& ticket);
  [[nodiscard]] std::shared_ptr<scope_core> find(const task_ticket& ticket);

 private:
  using scope_key = std::pair<int, std::uint64_t>;
  using known_failure = std::pair<scope_key, result<>>;

  void ask_suppliers();
  /// Returns whether any task went.
  bool lend(peer_link& link, std::size_t most);
  task_ticket ticket_for(scope_core* within);
  template <class F, class... Args>
  void tell(int rank, const Args&... args);

  task_pool& pool_;
  actor_rank* host_ = nullptr;
  std::atomic<bool> has_demand_{false};
  std::atomic<bool> has_suppliers_{false};
  std::atomic<bool> is_closed_{false};

  alignas(64) std::mutex lock_;
  bool is_stopped_ = false;
  /// Those on this host are last, and are served first.
  std::vector<int> idle_ranks_;
  /// They have given since this rank last asked.
  std::set<int> suppliers_;
  std::map<scope_key, std::shared_ptr<scope_core>> scopes_;
  /// The latest of scopes that had no part here, whose tasks may still be waiting for a `dist`.
  std::vector<known_failure> failures_;
  std::uint64_t scopes_named_ = 0;
  std::atomic<std::uint64_t> lent_{0};
};

}  // namespace odeon::detail
