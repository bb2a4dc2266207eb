#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <typeinfo>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/slot_map.hpp"
#include "odeon/fabric/detail/base/callback.hpp"

namespace odeon::detail {

class dist_loan;
class dist_table;

/// Holds one rank's part of a `dist`, and is then used for another. It lives as long as its table.
struct dist_slot {
  /// Each worker counts on a cache line of its own.
  struct alignas(64) pin_count {
    std::atomic<std::int64_t> pins{0};
  };

  explicit dist_slot(dist_table* owner) noexcept : table{owner} {}

  dist_table* table;
  /// That of the `dist` for as long as it lives, and afterwards never again.
  std::atomic<std::uint64_t> id{0};
  /// These two need the table's lock.
  std::shared_ptr<void> part;
  bool is_removed = false;
  /// That of the outermost call which is using the value on the master.
  dist_loan* loan = nullptr;
  std::array<pin_count, 8> counts;
};

/// Keeps the value of a `dist` alive for a handler or a task that refers to it. Any thread.
class dist_pin {
 public:
  dist_pin() noexcept = default;
  /// It is empty if that `dist` is already destroyed.
  dist_pin(dist_slot& slot, std::uint64_t id) noexcept;
  dist_pin(dist_pin&& other) noexcept { swap(other); }
  dist_pin& operator=(dist_pin other) noexcept {
    swap(other);
    return *this;
  }
  ~dist_pin() {
    if (slot_ != nullptr) release();
  }

  explicit operator bool() const noexcept { return slot_ != nullptr; }

 private:
  void swap(dist_pin& other) noexcept {
    std::swap(slot_, other.slot_);
    std::swap(id_, other.id_);
    std::swap(count_, other.count_);
  }
  void release() noexcept;

  dist_slot* slot_ = nullptr;
  std::uint64_t id_ = 0;
  dist_slot::pin_count* count_ = nullptr;
};

/// As a pin, for a call on the master that cannot suspend. Only that call itself can destroy the
/// `dist`, so a loan takes its pin only then.
class dist_loan {
 public:
  dist_loan() noexcept = default;
  /// The arguments of a call that may suspend are moved, and have no loan.
  dist_loan(dist_loan&& /*unused*/) noexcept {}
  dist_loan& operator=(dist_loan&&) = delete;
  ~dist_loan() {
    if (slot_ != nullptr) slot_->loan = nullptr;
  }

 private:
  friend class dist_table;

  dist_slot* slot_ = nullptr;
  dist_pin pin_;
};

/// This rank's parts of the job's `dist` objects. It belongs to the master persona, except where
/// marked.
class dist_table {
 public:
  /// `on_added` is called after each `add`. `on_master` runs a callback there, from any thread.
  dist_table(callback on_added, std::function<void(callback)> on_master)
      : on_added_{std::move(on_added)}, on_master_{std::move(on_master)} {}

  /// `part` owns the `object` that calls will find, and `prepare` runs before any can. The id
  /// counts the team's objects, and so is the same on each of its ranks. The world, which is team
  /// 0, counts from 0.
  void add(std::uint64_t team_id, std::weak_ptr<const void> team, std::shared_ptr<void> part,
           void* object, const std::type_info& type,
           const std::function<void(dist_slot& slot, std::uint64_t id)>& prepare);
  /// Destroys the part now, or else on the master once its last pin has gone.
  void remove(dist_slot& slot) noexcept;

  /// Null if it is not made yet. Throws if it is gone or has another type. The object lives as long
  /// as the loan.
  void* find(std::uint64_t id, const std::type_info& type, dist_loan& loan) {
    const entry* const known = std::as_const(entries_).find(id);
    const entry found = known != nullptr && known->type == &type ? *known : search(id, type);
    if (found.slot != nullptr && found.slot->loan == nullptr) {
      found.slot->loan = &loan;
      loan.slot_ = found.slot;
    }
    return found.object;
  }

  /// As `find`, for any thread, and the object lives as long as the pin.
  void* find_pinned(std::uint64_t id, const std::type_info& type, dist_pin& pin) const;

  /// What `find` gave has not been destroyed for as long as this stays the same.
  [[nodiscard]] std::uint64_t removals() const noexcept { return removals_; }

  /// In all teams.
  [[nodiscard]] std::uint64_t made() const noexcept { return made_; }

 private:
  friend class dist_pin;

  struct entry {
    void* object = nullptr;
    const std::type_info* type = nullptr;
    dist_slot* slot = nullptr;
  };

  struct team_entry {
    std::weak_ptr<const void> team;
    std::uint64_t made = 0;
  };

  [[nodiscard]] entry search(std::uint64_t id, const std::type_info& type) const;
  /// Frees a slot that is removed and has no pin, and gives its part. Any thread.
  std::shared_ptr<void> collect(dist_slot& slot) noexcept;

  callback on_added_;
  std::function<void(callback)> on_master_;
  /// Held to change the containers, and to read them off the master persona.
  mutable std::mutex lock_;
  slot_map<std::uint64_t, entry, std::identity> entries_;
  /// By a team's first id. An entry outlasts its team for a while, so that a late call fails.
  std::map<std::uint64_t, team_entry> made_by_team_;
  std::size_t next_sweep_ = 0;
  std::deque<dist_slot> slots_;
  std::vector<dist_slot*> free_slots_;
  std::uint64_t made_ = 0;
  std::uint64_t removals_ = 0;
};

}  // namespace odeon::detail
