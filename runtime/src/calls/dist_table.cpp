#include "odeon/runtime/detail/calls/dist_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/error.hpp"
#include "odeon/personas/detail/execution/context.hpp"

namespace odeon::detail {
namespace {

/// Multiples of the golden ratio spread evenly: with a million teams, ids lie some 2^42 apart.
std::uint64_t first_id(std::uint64_t team_id) noexcept {
  return team_id * 0x9e37'79b9'7f4a'7c15;
}

}  // namespace

dist_pin::dist_pin(dist_slot& slot, std::uint64_t id) noexcept
    : slot_{&slot},
      id_{id},
      count_{&slot.counts[static_cast<std::size_t>(this_context().worker_index + 1) %
                          slot.counts.size()]} {
  // Pairs with `remove`: that sees this pin, or this sees that the id has gone.
  ++count_->pins;
  if (slot.id.load() != id) release();
}

void dist_pin::release() noexcept {
  dist_slot& slot = *std::exchange(slot_, nullptr);
  --count_->pins;
  if (slot.id.load() == id_) return;
  // The value may hold futures of the master's.
  if (std::shared_ptr<void> part = slot.table->collect(slot))
    slot.table->on_master_([part = std::move(part)] {});
}

void dist_table::add(std::uint64_t team_id, std::weak_ptr<const void> team,
                     std::shared_ptr<void> part, void* object, const std::type_info& type,
                     const std::function<void(dist_slot&, std::uint64_t)>& prepare) {
  std::unique_lock guard{lock_};
  const std::uint64_t first = first_id(team_id);
  if (made_by_team_.size() >= next_sweep_) {
    std::erase_if(made_by_team_, [](const auto& each) { return each.second.team.expired(); });
    next_sweep_ = (2 * made_by_team_.size()) + 1024;
  }
  const std::uint64_t id =
      first + made_by_team_.try_emplace(first, team_entry{std::move(team)}).first->second.made++;
  if (free_slots_.empty()) free_slots_.push_back(&slots_.emplace_back(this));
  dist_slot& slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.part = std::move(part);
  slot.id.store(id);
  prepare(slot, id);
  entries_.add(id, entry{object, &type, &slot});
  guard.unlock();
  ++made_;
  on_added_();
}

void dist_table::remove(dist_slot& slot) noexcept {
  if (dist_loan* const loan = std::exchange(slot.loan, nullptr)) {
    loan->slot_ = nullptr;
    loan->pin_ = {slot, slot.id.load()};
  }
  {
    const std::lock_guard guard{lock_};
    const std::uint64_t id = slot.id.load();
    entries_.take(id);
    slot.id.store(~id);
    slot.is_removed = true;
    ++removals_;
  }
  collect(slot);
}

std::shared_ptr<void> dist_table::collect(dist_slot& slot) noexcept {
  const std::lock_guard guard{lock_};
  if (!slot.is_removed ||
      std::ranges::any_of(slot.counts, [](const auto& each) { return each.pins.load() != 0; }))
    return nullptr;
  slot.is_removed = false;
  free_slots_.push_back(&slot);
  return std::move(slot.part);
}

void* dist_table::find_pinned(std::uint64_t id, const std::type_info& type, dist_pin& pin) const {
  const std::lock_guard guard{lock_};
  const entry found = search(id, type);
  if (found.object != nullptr) pin = {*found.slot, id};
  return found.object;
}

dist_table::entry dist_table::search(std::uint64_t id, const std::type_info& type) const {
  const entry* const found = entries_.find(id);
  if (found != nullptr && *found->type == type) return *found;
  const auto next_team = made_by_team_.upper_bound(id);
  if (next_team == made_by_team_.begin()) return {};
  const auto& [first, team] = *std::prev(next_team);
  const std::uint64_t number = id - first;
  if (number >= team.made) return {};
  if (found == nullptr)
    throw error{errc::misuse, fmt::format("dist number {} is already destroyed there: quiesce "
                                          "before a dist goes out of scope",
                                          number)};
  throw error{errc::misuse, fmt::format("dist number {} has another type there: every rank must "
                                        "make its dist objects in the same order",
                                        number)};
}

}  // namespace odeon::detail
