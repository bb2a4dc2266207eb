#pragma once

#include <type_traits>

namespace odeon::detail {

/// Makes a function object anew on the rank where it runs. Every refusal of one comes here, so that
/// the compiler says it once.
template <class F>
[[gnu::always_inline]] inline F remake() noexcept {
  constexpr bool is_stateless = std::is_empty_v<F> && std::is_default_constructible_v<F>;
  static_assert(!std::is_pointer_v<F>,
                "no code address crosses the wire: name the function as a template argument, as "
                "in rt.rpc<function>(rank, ...), or pass a lambda");
  static_assert(std::is_pointer_v<F> || is_stateless,
                "a function that runs on another rank captures nothing, since this rank's memory "
                "is not there: pass what it needs as arguments");
  if constexpr (is_stateless) return F{};
  __builtin_unreachable();
}

}  // namespace odeon::detail
