#pragma once

#include <cstdint>
#include <typeinfo>
#include <unordered_map>

#include "odeon/personas/detail/callback.hpp"

namespace odeon::detail {

/// This rank's parts of the job's `dist` objects. It belongs to the master persona.
class dist_table {
 public:
  /// `on_added` is called after each `add`.
  explicit dist_table(callback on_added) : on_added_{std::move(on_added)} {}

  /// Returns the id, which counts the objects made so far and so is the same on every rank.
  std::uint64_t add(void* value, const std::type_info& type);
  void remove(std::uint64_t id) noexcept;

  /// Null if it is not made yet. Throws if it is gone or has another type.
  void* find(std::uint64_t id, const std::type_info& type) {
    return id == latest_id_ && &type == latest_.type ? latest_.value : look_up(id, type);
  }

  [[nodiscard]] std::uint64_t made() const noexcept { return made_; }

 private:
  struct entry {
    void* value = nullptr;
    const std::type_info* type = nullptr;
  };

  void* look_up(std::uint64_t id, const std::type_info& type);

  callback on_added_;
  std::unordered_map<std::uint64_t, entry> entries_;
  std::uint64_t made_ = 0;
  std::uint64_t latest_id_ = 0;
  entry latest_;
};

}  // namespace odeon::detail
