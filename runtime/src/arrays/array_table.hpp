#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "odeon/runtime/detail/arrays/array_core.hpp"

namespace odeon::detail {

/// A rank's actor arrays, and the gate that all their messages leave by. It is shut while elements
/// move, and messages then wait in order. Any thread may call it.
class array_table {
 public:
  void attach(actor_rank& host) noexcept { host_ = &host; }
  /// A rank is lost, or this one is closing: all that is sent from now on fails.
  void stop(const error& cause);
  /// Once no actor runs.
  void close() noexcept;

  [[nodiscard]] actor_rank& host() const noexcept { return *host_; }

  /// Sharing it is enough to read where elements are, and to send to them.
  [[nodiscard]] std::shared_mutex& lock() const noexcept { return lock_; }
  /// Shares the lock, unless the gate is shut.
  [[nodiscard]] std::shared_lock<std::shared_mutex> try_pass() const;
  /// Runs `work` under the lock: now, or when the gate opens.
  void pass_or_hold(callback work);

  /// These are for the holder of the lock.
  void check_running() const { status_.value(); }
  /// Null if it is closed.
  [[nodiscard]] array_core* find(std::uint64_t id) const noexcept;
  /// Throws instead, and also once it has stopped.
  [[nodiscard]] array_core& at(std::uint64_t id) const;
  /// Counts the gate's shutting and opening.
  [[nodiscard]] std::uint64_t changes() const noexcept { return changes_; }

  /// These take it.
  [[nodiscard]] std::uint64_t next_id() noexcept { return ++last_id_; }
  void add(std::shared_ptr<array_core> array);
  /// Tells its elements to quit if they `have_begun`. Any others end with their last reference.
  void remove(array_core& array, bool have_begun);
  void shut();
  /// What waits now goes before whatever comes to wait later, on any rank.
  void set_held_aside();
  void send_those_set_aside();
  void open();

  /// As in `array_traffic`.
  std::atomic<std::uint64_t> sent{0};
  std::atomic<std::int64_t> on_their_way{0};

 private:
  void open_locked();

  actor_rank* host_ = nullptr;
  std::atomic<std::uint64_t> last_id_{0};
  /// Whether the gate is shut, or about to be.
  std::atomic<bool> is_wanted_{false};

  mutable std::shared_mutex lock_;
  result<> status_;
  std::map<std::uint64_t, std::shared_ptr<array_core>> arrays_;
  std::vector<callback> set_aside_;
  std::vector<callback> held_;
  std::uint64_t changes_ = 0;
  /// Set while it is shut, so that the rank does not seem quiet.
  std::optional<transfer_count::epoch> under_way_;
};

}  // namespace odeon::detail
