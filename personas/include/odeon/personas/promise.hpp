#pragma once

#include <type_traits>
#include <utility>

#include "odeon/personas/detail/futures/tally.hpp"
#include "odeon/personas/future.hpp"

namespace odeon {

/// Makes a future ready by hand. Like its future, it stays with the persona that made it. One that
/// is destroyed unset fails its future.
///
/// A `promise<>` can instead count operations: pass it to each as an extra argument, then call
/// `finalize`.
template <class T = void>
class promise {
 public:
  promise() : state_{detail::make_state<T>()} {}
  promise(promise&& other) noexcept { swap(other); }
  promise& operator=(promise other) noexcept {
    swap(other);
    return *this;
  }
  ~promise() {
    if (!state_ || is_set_) return;
    // Only this promise and its count may refer to the state, and then nobody waits for it.
    const bool is_awaited = state_->references() > (tally_ != nullptr ? 2U : 1U);
    if (tally_ == nullptr || detail::is_unwinding()) state_->mark_handled();
    error unset{errc::misuse, "a promise was destroyed before it was set or finalized"};
    if (tally_ == nullptr) {
      state_->expect()(std::move(unset));
    } else {
      tally_->complete(is_awaited ? result<>{std::move(unset)} : result<>{});
    }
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

  /// Ends the counting. The future is ready once every counted operation has completed, and fails
  /// with the first of their errors. The promise itself may go before then.
  future<> finalize()
    requires std::is_void_v<T>
  {
    check_open();
    is_set_ = true;
    if (tally_ != nullptr) {
      std::exchange(tally_, nullptr)->complete({});
    } else {
      state_->set({});
    }
    return get_future();
  }

  /// For Odeon's own layers: counts an operation that is starting.
  template <class Value>
  [[nodiscard]] detail::completion<Value> expect() {
    static_assert(std::is_void_v<T>, "only a promise<> counts operations");
    check_open();
    if (tally_ == nullptr) tally_ = new detail::tally{state_->expect()};
    return tally_->template expect<Value>();
  }

  /// For Odeon's own layers: throws `errc::misuse` unless this persona may still set it.
  void check_open() const {
    static_cast<void>(checked_state());
    if (is_set_) detail::throw_misuse("a promise was set twice, or used after finalize()");
  }

 private:
  void swap(promise& other) noexcept {
    std::swap(state_, other.state_);
    std::swap(tally_, other.tally_);
    std::swap(is_set_, other.is_set_);
  }

  [[nodiscard]] const detail::state_ptr<T>& checked_state() const {
    if (!state_) detail::throw_misuse("a promise was used after it was moved");
    state_->check_owner();
    return state_;
  }

  void set(result<T>&& outcome) {
    check_open();
    if (tally_ != nullptr) detail::throw_misuse("a promise that counts ends with finalize()");
    is_set_ = true;
    state_->mark_handled();
    state_->set(std::move(outcome));
  }

  detail::state_ptr<T> state_;
  detail::tally* tally_ = nullptr;
  bool is_set_ = false;
};

}  // namespace odeon
