#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// The exception as an error: itself if it is one, and otherwise `errc::exception` with its text.
error to_error(const std::exception_ptr& thrown);

/// Runs `function`, and returns what it gives or throws.
template <class T, class F>
result<T> attempt(F&& function) {
  try {
    if constexpr (std::is_void_v<T>) {
      std::forward<F>(function)();
      return {};
    } else {
      return std::forward<F>(function)();
    }
  } catch (...) {
    return to_error(std::current_exception());
  }
}

}  // namespace odeon::detail
