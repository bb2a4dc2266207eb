#pragma once

#include <type_traits>

namespace odeon::detail {

template <class F>
concept stateless = std::is_empty_v<F> && std::is_default_constructible_v<F>;

/// Every refusal of a function object comes here, so that the compiler says it once. Clang names
/// the user's line only if each function on the way here is `constexpr` or returns `auto`.
template <class F>
constexpr void refuse_state() {
  static_assert(!std::is_pointer_v<F>,
                "no code address crosses the wire: name the function as a template argument, as "
                "in rt.rpc<function>(rank, ...), or pass a lambda");
  static_assert(std::is_pointer_v<F> || stateless<F>,
                "a function that runs on another rank captures nothing, since this rank's memory "
                "is not there: pass what it needs as arguments");
}

/// Makes a function object anew on the rank where it runs.
template <class F>
[[gnu::always_inline]] inline F remake() noexcept {
  refuse_state<F>();
  if constexpr (stateless<F>) return F{};
  __builtin_unreachable();
}

}  // namespace odeon::detail
