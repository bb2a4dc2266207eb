#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "odeon/runtime/tasks.hpp"

namespace odeon::detail {

/// One rank's part of a scope. It counts what keeps it from ending: its maker until that joins, its
/// tasks, its inner scopes, and the tasks that it has lent. Any thread may call it.
class scope_core : public std::enable_shared_from_this<scope_core> {
 public:
  explicit scope_core(task_pool& pool) noexcept : pool_{pool}, face_{pool, *this} {}

  /// Throws if the outer scope has ended.
  static std::shared_ptr<scope_core> make(task_place outer);

  [[nodiscard]] scope& face() noexcept { return face_; }

  /// False if it has ended.
  [[nodiscard]] bool try_retain(std::int64_t count = 1) noexcept;
  /// Throws `errc::misuse` instead.
  void retain(std::int64_t count = 1);
  /// It may be gone afterwards.
  void release(std::int64_t count = 1) noexcept;

  /// Gives up the maker's count, and tells `done` of the end. False, having done nothing, if it has
  /// been joined before.
  [[nodiscard]] bool try_join(completion<void>& done) noexcept;
  /// What would be lost if its maker left it now with no join.
  [[nodiscard]] result<> check_left() noexcept;
  /// If it has not been joined: fails it, and gives up the maker's count.
  void forsake(errc code, const char* why) noexcept;

  /// Cancels it, its inner scopes, and its parts on other ranks.
  void fail(const error& cause) noexcept;
  [[nodiscard]] bool has_failed() const noexcept { return has_failed_.load(); }
  /// Only once it has.
  [[nodiscard]] const error& cause() const noexcept { return status_.error(); }

  /// That rank has a part, and must hear of a failure.
  void add_partner(int rank);

  /// How other ranks know it, and who lent the task that began this part. It belongs to the
  /// `task_trade`, and has no number until it first leaves the rank.
  task_ticket name;

 private:
  friend class failure_watch;

  /// Returns the outer scope, whose count it held.
  scope_core* end() noexcept;

  task_pool& pool_;
  scope face_;
  std::atomic<bool> has_failed_{false};

  std::mutex lock_;
  result<> status_;
  bool is_joined_ = false;
  std::optional<completion<void>> done_;
  std::set<int> partners_;
  std::list<failure_watch::listener> listeners_;
  scope_core* outer_ = nullptr;
  /// A list, under the outer scope's lock.
  scope_core* first_inner_ = nullptr;
  scope_core* next_ = nullptr;
  scope_core* previous_ = nullptr;
  /// Until it has ended.
  std::shared_ptr<scope_core> self_;

  std::atomic<std::int64_t> count_{1};
};

}  // namespace odeon::detail
