#pragma once

#include <type_traits>
#include <utility>

#include "odeon/personas/future.hpp"

namespace odeon {

/// Makes a future ready by hand. Like its future, it stays with the persona that made it. One that
/// is destroyed unset fails its future.
template <class T = void>
class promise {
 public:
  promise() : state_{detail::make_state<T>()} {}
  promise(promise&&) noexcept = default;
  promise& operator=(promise other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~promise() {
    if (state_ && !state_->ready())
      state_->expect()(error{errc::misuse, "a promise was destroyed before it was set"});
  }

  future<T> get_future() const { return detail::future_access::wrap(checked_state()); }

  /// Whoever waits runs later, not inside this call.
  template <class... Args>
  void set_value(Args&&... args) {
    if constexpr (std::is_void_v<T>) {
      static_assert(sizeof...(Args) == 0, "a promise<> takes no value");
      set({});
    } else {
      set(T(std::forward<Args>(args)...));
    }
  }

  void set_error(error failure) { set(std::move(failure)); }

 private:
  [[nodiscard]] const detail::state_ptr<T>& checked_state() const {
    if (!state_) detail::throw_misuse("a promise was used after it was moved");
    state_->check_owner();
    return state_;
  }

  void set(result<T>&& outcome) {
    if (checked_state()->ready()) detail::throw_misuse("a promise was set twice");
    state_->set(std::move(outcome));
  }

  detail::state_ptr<T> state_;
};

}  // namespace odeon
