#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "odeon/fabric/error.hpp"

namespace odeon {

template <class T = void>
class result;

/// Success, or an error. Success costs no allocation.
template <>
class [[nodiscard]] result<void> {
 public:
  using value_type = void;

  result() noexcept = default;
  result(odeon::error failure) : error_{std::make_shared<odeon::error>(std::move(failure))} {}

  explicit operator bool() const noexcept { return error_ == nullptr; }

  /// Throws the error, if there is one.
  void value() const {
    if (error_) [[unlikely]]
      throw odeon::error{*error_};
  }

  /// Only for a failed result.
  [[nodiscard]] const odeon::error& error() const noexcept {
    detail::check(error_ != nullptr, "error() is called only on a failed result");
    return *error_;
  }

 private:
  std::shared_ptr<const odeon::error> error_;
};

/// A value, or an error. Every way to reach the value of a failed result throws the error.
template <class T>
class [[nodiscard]] result {
 public:
  using value_type = T;

  result(const T& value) : value_{value} {}
  result(T&& value) : value_{std::move(value)} {}
  result(odeon::error failure) : status_{std::move(failure)} {}

  explicit operator bool() const noexcept { return value_.has_value(); }

  T& value() & { return checked(*this); }
  const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T& operator*() & { return checked(*this); }
  const T& operator*() const& { return checked(*this); }
  T operator*() && { return std::move(checked(*this)); }
  T* operator->() { return std::addressof(checked(*this)); }
  const T* operator->() const { return std::addressof(checked(*this)); }

  /// Only for a failed result.
  [[nodiscard]] const odeon::error& error() const noexcept { return status_.error(); }

 private:
  template <class Self>
  static auto& checked(Self& self) {
    if (!self.value_) [[unlikely]]
      throw odeon::error{self.error()};
    return *self.value_;
  }

  std::optional<T> value_;
  result<> status_;
};

}  // namespace odeon
