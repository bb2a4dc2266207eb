#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "odeon/personas/future.hpp"
#include "odeon/personas/on.hpp"

namespace odeon::detail {

template <class... Args>
inline constexpr bool ends_with_callback = false;
template <class Last>
inline constexpr bool ends_with_callback<Last> = is_callback_at<std::remove_cvref_t<Last>>;
template <class First, class Second, class... Rest>
inline constexpr bool ends_with_callback<First, Second, Rest...> =
    ends_with_callback<Second, Rest...>;

/// The one way in which operations complete. Calls `start(completion<T>, is_future, args...)`,
/// where `T` is `Start::value<Args...>`. If the last argument comes from `odeon::on`, it is taken
/// off and the outcome goes there. Otherwise this returns a future.
template <class Start, class... Args>
auto begin_operation(const Start& start, Args&&... args) {
  if constexpr (ends_with_callback<Args...>) {
    std::tuple<Args&&...> all{std::forward<Args>(args)...};
    auto target = std::get<sizeof...(Args) - 1>(std::move(all));
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      using value =
          typename Start::template value<std::tuple_element_t<Index, std::tuple<Args...>>...>;
      start(
          std::move(target).template expect<value>(), false,
          std::forward<std::tuple_element_t<Index, std::tuple<Args...>>>(std::get<Index>(all))...);
    }(std::make_index_sequence<sizeof...(Args) - 1>{});
  } else {
    refuse_miscompiled_temporaries<Args...>();
    auto [outcome, done] = make_future<typename Start::template value<Args...>>();
    start(std::move(done), true, std::forward<Args>(args)...);
    return std::move(outcome);
  }
}

}  // namespace odeon::detail
