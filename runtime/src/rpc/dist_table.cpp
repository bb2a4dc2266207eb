#include "odeon/runtime/detail/dist_table.hpp"

#include <fmt/format.h>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {
namespace {

/// Multiples of the golden ratio spread evenly: with a million teams, ids lie some 2^42 apart.
std::uint64_t first_id(std::uint64_t team_id) noexcept {
  return team_id * 0x9e37'79b9'7f4a'7c15;
}

}  // namespace

std::uint64_t dist_table::add(std::uint64_t team_id, void* value, const std::type_info& type) {
  std::uint64_t id = first_id(team_id);
  {
    const std::lock_guard guard{lock_};
    id += made_by_team_[id]++;
    if (free_signs_.empty()) free_signs_.push_back(&life_signs_.emplace_back());
    free_signs_.back()->store(id);
    entries_.emplace(id, entry{value, &type, free_signs_.back()});
    free_signs_.pop_back();
  }
  ++made_;
  on_added_();
  return id;
}

void dist_table::remove(std::uint64_t id) noexcept {
  const std::lock_guard guard{lock_};
  free_signs_.push_back(entries_.extract(id).mapped().life_sign);
  free_signs_.back()->store(~id);
  latest_ = {};
}

void* dist_table::find_shared(std::uint64_t id, const std::type_info& type) const {
  const std::lock_guard guard{lock_};
  return search(id, type);
}

void* dist_table::look_up(std::uint64_t id, const std::type_info& type) {
  void* const value = search(id, type);
  if (value != nullptr) {
    latest_id_ = id;
    latest_ = {value, &type};
  }
  return value;
}

void* dist_table::search(std::uint64_t id, const std::type_info& type) const {
  const auto found = entries_.find(id);
  if (found != entries_.end() && *found->second.type == type) return found->second.value;

  const auto next_team = made_by_team_.upper_bound(id);
  if (next_team == made_by_team_.begin()) return nullptr;
  const auto [first, made] = *std::prev(next_team);
  const std::uint64_t number = id - first;
  if (number >= made) return nullptr;
  if (found == entries_.end())
    throw error{errc::misuse, fmt::format("dist number {} is already destroyed there: quiesce "
                                          "before a dist goes out of scope",
                                          number)};
  throw error{errc::misuse, fmt::format("dist number {} has another type there: every rank must "
                                        "make its dist objects in the same order",
                                        number)};
}

}  // namespace odeon::detail
