#pragma once

// Operations whose own arguments are bound to a function already.

#include <utility>

#include "odeon/personas/detail/futures/operation.hpp"

namespace odeon::detail {

/// A duty that fulfils `done` with `convert(value)`.
template <class From, class To, class F>
completion<From> converting(completion<To> done, F convert) {
  return calling<From>([done = std::move(done), convert](result<From>&& outcome) mutable {
    done(attempt<To>([&] { return convert(std::move(outcome).value()); }));
  });
}

template <class T, bool IsCollective, class F>
struct start_of {
  template <class...>
  using value = T;

  void operator()(completion<T> done, bool) const { function(std::move(done)); }
  [[nodiscard]] operation_info about() const noexcept { return info; }
  /// The other ranks still count on this one.
  void abandon(const auto&...) const {
    if constexpr (IsCollective) function(calling<T>([](const result<T>&) {}));
  }

  operation_info info;
  const F& function;
};

/// Both call `function(completion<T>)` before they return.
template <class T, class F, class... Extra>
auto begin_alone(const operation_info& info, const F& function, Extra&&... extra) {
  return begin_operation(start_of<T, false, F>{info, function}, std::forward<Extra>(extra)...);
}

template <class T, class F, class... Extra>
auto begin_together(const operation_info& info, const F& function, Extra&&... extra) {
  return begin_operation(start_of<T, true, F>{info, function}, std::forward<Extra>(extra)...);
}

}  // namespace odeon::detail
