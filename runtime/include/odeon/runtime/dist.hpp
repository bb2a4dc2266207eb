#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <typeinfo>
#include <utility>

#include "odeon/runtime/detail/dist_table.hpp"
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
/// from the same rank wait behind that one. A call that comes after it is destroyed fails.
template <class T>
class dist {
 public:
  explicit dist(const team& members) : dist{members, std::in_place} {}
  dist(const team& members, T value) : dist{members, std::in_place, std::move(value)} {}

  template <class... Args>
  dist(const team& members, std::in_place_t, Args&&... args)
      : value_(std::forward<Args>(args)...),
        table_{members.dists()},
        id_{table_.add(members.id(), this, typeid(T))},
        life_sign_{table_.life_sign(id_)},
        is_everywhere_{members.has_every_living_rank()} {}

  dist(const dist&) = delete;
  dist& operator=(const dist&) = delete;
  ~dist() { table_.remove(id_); }

  /// This rank's part.
  T& operator*() noexcept { return value_; }
  const T& operator*() const noexcept { return value_; }
  T* operator->() noexcept { return std::addressof(value_); }
  const T* operator->() const noexcept { return std::addressof(value_); }

  /// The same on every rank of the team.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

 private:
  friend struct detail::dist_ref<T>;

  T value_;
  detail::dist_table& table_;
  std::uint64_t id_;
  const std::atomic<std::uint64_t>& life_sign_;
  bool is_everywhere_;
};

}  // namespace odeon
