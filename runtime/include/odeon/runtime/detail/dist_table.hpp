#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <typeinfo>
#include <unordered_map>
#include <vector>

#include "odeon/personas/detail/callback.hpp"

namespace odeon::detail {

/// This rank's parts of the job's `dist` objects. It belongs to the master persona, except where
/// marked.
class dist_table {
 public:
  /// `on_added` is called after each `add`.
  explicit dist_table(callback on_added) : on_added_{std::move(on_added)} {}

  /// Returns the id, which counts the team's objects and so is the same on each of its ranks. The
  /// world, which is team 0, counts from 0.
  std::uint64_t add(std::uint64_t team_id, void* value, const std::type_info& type);
  void remove(std::uint64_t id) noexcept;

  /// Null if it is not made yet. Throws if it is gone or has another type.
  void* find(std::uint64_t id, const std::type_info& type) {
    return id == latest_id_ && &type == latest_.type ? latest_.value : look_up(id, type);
  }

  /// The same for any thread.
  void* find_shared(std::uint64_t id, const std::type_info& type) const;

  /// Holds the id of that object for as long as it lives, and afterwards never again. Any thread
  /// may read it while the table lives.
  [[nodiscard]] const std::atomic<std::uint64_t>& life_sign(std::uint64_t id) const {
    return *entries_.at(id).life_sign;
  }

  /// In all teams.
  [[nodiscard]] std::uint64_t made() const noexcept { return made_; }

 private:
  struct entry {
    void* value = nullptr;
    const std::type_info* type = nullptr;
    std::atomic<std::uint64_t>* life_sign = nullptr;
  };

  void* look_up(std::uint64_t id, const std::type_info& type);
  [[nodiscard]] void* search(std::uint64_t id, const std::type_info& type) const;

  callback on_added_;
  /// Held to change the two maps, and to read them off the master persona.
  mutable std::mutex lock_;
  std::unordered_map<std::uint64_t, entry> entries_;
  /// How many each team has made, by its first id. It outlasts the team, so that a late call fails.
  std::map<std::uint64_t, std::uint64_t> made_by_team_;
  std::deque<std::atomic<std::uint64_t>> life_signs_;
  std::vector<std::atomic<std::uint64_t>*> free_signs_;
  std::uint64_t made_ = 0;
  std::uint64_t latest_id_ = 0;
  entry latest_;
};

}  // namespace odeon::detail
