#pragma once

// What the templates of tasks need of the pool and of scopes. Any thread may call it.

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <utility>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/actors/message.hpp"
#include "odeon/personas/future.hpp"

namespace odeon {
class scope;
}

namespace odeon::detail {

class scope_core;
class task_pool;

/// A rank's pool, and a scope in it or none.
struct task_place {
  [[nodiscard]] actor_rank& host() const noexcept;
  [[nodiscard]] runtime& face() const noexcept;
  /// Only with a scope.
  [[nodiscard]] scope& scope_face() const noexcept;
  /// Cancels the scope, if there is one. It keeps its first cause.
  void fail(const error& cause) const noexcept;

  task_pool* pool = nullptr;
  scope_core* within = nullptr;
};

/// Keeps a scope from ending.
class scope_hold {
 public:
  /// Throws `errc::misuse` if it has ended.
  explicit scope_hold(task_place where);
  /// Takes over a count that the scope has already.
  scope_hold(task_place where, std::adopt_lock_t) noexcept : where_{where} {}
  scope_hold(scope_hold&& other) noexcept : where_{std::exchange(other.where_, {})} {}
  ~scope_hold();

  [[nodiscard]] task_place where() const noexcept { return where_; }

 private:
  task_place where_;
};

/// Calls a function on any thread when a scope fails, unless it has been destroyed before. The
/// scope must outlive it.
class failure_watch {
 public:
  using listener = std::function<void(const error& cause)>;

  failure_watch(scope_core& watched, listener tell);
  failure_watch(const failure_watch&) = delete;
  failure_watch& operator=(const failure_watch&) = delete;
  ~failure_watch();

 private:
  scope_core& watched_;
  std::list<listener>::iterator place_;
};

/// Goes with a task to another rank.
struct task_ticket {
  std::int32_t victim = 0;
  /// Where the task's scope was made, and its number there. 0 is no scope.
  std::int32_t origin = 0;
  std::uint64_t scope_number = 0;
};

ODEON_DETAIL_NAME_MESSAGE(task_ticket, "odeon.task_ticket")

/// A task that has not started. It holds its scope. Exactly one of its three calls is made.
class queued_task : public recycled {
 public:
  virtual ~queued_task() = default;

  /// It frees itself with `end_task`, now or later. After the other two, the caller destroys it.
  virtual void run() noexcept = 0;
  virtual void drop(const error& cause) noexcept = 0;
  /// Only if it may move. False if it could not be sent, and has failed.
  virtual bool lend(int rank, const task_ticket& ticket) noexcept = 0;

  task_place where;
  /// These belong to its queue.
  queued_task* older = nullptr;
  queued_task* newer = nullptr;
  std::uint64_t stamp = 0;
};

/// Throws `errc::misuse`, and leaves `work` as it is, if its scope has ended.
void enqueue_task(std::unique_ptr<queued_task>& work, bool may_move);

/// For a task that has run, on its thread.
void leave_scope(task_place where) noexcept;

template <class Task>
[[gnu::always_inline]] inline void end_task(Task* ended) noexcept {
  const task_place where = ended->where;
  delete ended;
  if (where.within != nullptr) leave_scope(where);
}

/// For a task that has come from another rank: holds this rank's part of its scope.
scope_hold receive_task(runtime& rt, const task_ticket& ticket);
/// On the scheduler's persona, once for each such task. If it began that part, this waits for the
/// part's end.
future<> settle_loan(runtime& rt, const task_ticket& ticket);
/// The victim's side of that, for a task whose result has come back.
void ask_to_settle(scope_hold held, int rank, const task_ticket& ticket) noexcept;

}  // namespace odeon::detail
