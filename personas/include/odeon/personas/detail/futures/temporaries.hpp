#pragma once

#include <type_traits>

namespace odeon::detail {

/// A closure type can be neither default-constructed nor assigned once it captures.
template <class T>
inline constexpr bool looks_like_closure =
    std::is_class_v<T> && !std::is_default_constructible_v<T> && !std::is_move_assignable_v<T>;

/// Whether an argument, deduced as `Arg&&`, is one that g++ 12 destroys twice when it is written
/// inside a `co_await` expression.
template <class Arg>
inline constexpr bool miscompiled_temporary =
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
    !std::is_lvalue_reference_v<Arg> && !std::is_trivially_destructible_v<Arg> &&
    (std::is_aggregate_v<Arg> || looks_like_closure<Arg>);
#else
    false;
#endif

/// Every call that returns something to await passes its argument types here.
template <class... Args>
constexpr void refuse_miscompiled_temporaries() {
  static_assert(!(miscompiled_temporary<Args> || ...),
                "g++ 12 destroys a temporary aggregate or capturing lambda twice inside co_await. "
                "Give this argument a name on a line of its own, and pass it without std::move.");
}

}  // namespace odeon::detail
