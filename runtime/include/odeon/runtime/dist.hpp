#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <typeinfo>
#include <utility>

#include "odeon/runtime/detail/calls/dist_table.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon {

namespace detail {
template <class T>
struct dist_ref;
}

/// One `T` on each rank of a team. As the argument of a call, it arrives as a reference to the
/// target's own `T`.
///
/// Every rank makes a team's `dist` objects on the master persona, in the same order; that sends
/// nothing. A call that comes before the target has made its part waits for it, and later calls
/// from the same rank wait behind that one. A call that comes after it is destroyed fails. The
/// value lives until the last call or task that has been given it ends.
template <class T>
class dist {
 public:
  explicit dist(const team& members) : dist{members, std::in_place} {}
  dist(const team& members, T value) : dist{members, std::in_place, std::move(value)} {}

  template <class... Args>
  dist(const team& members, std::in_place_t, Args&&... args) {
    const auto made = std::make_shared<part>(std::in_place, std::forward<Args>(args)...);
    dist& other = made->stand_in;
    other.stand_in_ = &other;
    other.value_ = std::addressof(made->value);
    other.is_everywhere_ = members.has_every_living_rank();
    // Other threads can find it as soon as it is added.
    members.dists().add(members.id(), members.core_, made, &other, typeid(T),
                        [&](detail::dist_slot& slot, std::uint64_t id) {
                          other.slot_ = &slot;
                          other.id_ = id;
                        });
    *this = other;
  }

  dist(const dist&) = delete;
  ~dist() {
    if (stand_in_ != this && stand_in_ != nullptr) slot_->table->remove(*slot_);
  }

  /// This rank's part.
  T& operator*() noexcept { return *value_; }
  const T& operator*() const noexcept { return *value_; }
  T* operator->() noexcept { return value_; }
  const T* operator->() const noexcept { return value_; }

  /// The same on every rank of the team.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

 private:
  friend struct detail::dist_ref<T>;

  /// On the master: an owner of the value, for Odeon's own work that may outlive the `dist`.
  friend std::shared_ptr<T> share_value_of(dist& whole) noexcept {
    return {whole.slot_->part, whole.value_};
  }

  /// What may outlive the program's own object. Calls and tasks are given the `stand_in`.
  struct part;

  dist() noexcept = default;
  dist& operator=(const dist&) noexcept = default;

  T* value_ = nullptr;
  dist* stand_in_ = nullptr;
  detail::dist_slot* slot_ = nullptr;
  std::uint64_t id_ = 0;
  bool is_everywhere_ = false;
};

template <class T>
struct dist<T>::part {
  template <class... Args>
  explicit part(std::in_place_t, Args&&... args) : value(std::forward<Args>(args)...) {}

  T value;
  dist stand_in;
};

}  // namespace odeon
