#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "odeon/personas/detail/futures/guard.hpp"
#include "odeon/personas/future.hpp"
#include "odeon/personas/promise.hpp"

namespace odeon::detail {

template <class Place, class F>
class callback_at;

template <class T>
struct is_callback_at : std::false_type {};
template <class Place, class F>
struct is_callback_at<callback_at<Place, F>> : std::true_type {};

template <class T>
struct is_promise : std::false_type {};
template <class T>
struct is_promise<promise<T>> : std::true_type {};

/// What takes an outcome in place of a future.
template <class T>
using is_listener = std::disjunction<is_callback_at<T>, is_promise<T>>;
template <class T>
using is_options = std::is_same<T, options>;

template <template <class> class Kind, class... Args>
inline constexpr std::size_t count_of =
    (std::size_t{Kind<std::remove_cvref_t<Args>>::value} + ... + 0);

/// The one argument of that kind.
template <template <class> class Kind, class First, class... Rest>
decltype(auto) pick(First&& first, Rest&&... rest) noexcept {
  if constexpr (Kind<std::remove_cvref_t<First>>::value) {
    static_assert(count_of<Kind, Rest...> == 0,
                  "an operation takes one extra argument of each kind");
    return std::forward<First>(first);
  } else {
    return pick<Kind>(std::forward<Rest>(rest)...);
  }
}

template <class T, class Listener>
completion<T> expect_by(Listener&& listener) {
  if constexpr (is_promise<std::remove_cvref_t<Listener>>::value) {
    return listener.template expect<T>();
  } else {
    return std::remove_cvref_t<Listener>{std::forward<Listener>(listener)}.template expect<T>();
  }
}

/// The places of the arguments that are the operation's own.
template <class... Args>
inline constexpr auto own_places = [] {
  std::array<std::size_t,
             sizeof...(Args) - count_of<is_listener, Args...> - count_of<is_options, Args...>>
      places{};
  [[maybe_unused]] std::size_t place = 0;
  [[maybe_unused]] std::size_t found = 0;
  ((count_of<is_listener, Args> + count_of<is_options, Args> == 0 ? places[found++] = place++
                                                                  : place++),
   ...);
  return places;
}();

template <std::size_t Place, class... Args>
decltype(auto) forward_at(std::tuple<Args&...>& all) noexcept {
  return static_cast<std::tuple_element_t<Place, std::tuple<Args&&...>>>(std::get<Place>(all));
}

/// What takes an operation's outcome. As a `bool`, it says whether that is a future.
template <bool IsFuture, bool HasOptions>
struct outcome_taker {
  /// The receiver is a `future_state`, with no guard in front.
  static constexpr bool is_plain_future = IsFuture && !HasOptions;
  constexpr operator bool() const noexcept { return IsFuture; }
};

template <class Start, std::size_t... Index, class... Args>
auto begin_with_places(const Start& start, std::index_sequence<Index...>, Args&&... args) {
  using value = typename Start::template value<
      std::tuple_element_t<own_places<Args...>[Index], std::tuple<Args...>>...>;
  constexpr bool gives_future = count_of<is_listener, Args...> == 0;
  [[maybe_unused]] std::tuple<Args&...> all{args...};
  const auto run = [&](completion<value> done) {
    start(std::move(done), outcome_taker < gives_future, count_of<is_options, Args...> != 0 > {},
          forward_at<own_places<Args...>[Index], Args...>(all)...);
  };
  const auto launch = [&](completion<value> done) {
    if constexpr (count_of<is_options, Args...> == 0) {
      run(std::move(done));
    } else {
      const auto racing = std::make_shared<guard<value>>(start.about(), std::move(done));
      if (racing->admit(pick<is_options>(args...))) {
        run(completion<value>{*racing});
        racing->arm(pick<is_options>(args...));
      } else if constexpr (requires { start.abandon(); }) {
        start.abandon(args...);
      }
    }
  };
  if (context& thread = this_context(); !thread.called_back) [[unlikely]]
    start.about().engine->introduce(thread);
  if constexpr (gives_future) {
    refuse_miscompiled_temporaries<Args...>();
    auto [outcome, done] = make_future<value>();
    launch(std::move(done));
    return std::move(outcome);
  } else {
    launch(expect_by<value>(pick<is_listener>(std::forward<Args>(args)...)));
  }
}

/// The one way in which operations complete. Calls `start(completion<T>, outcome_taker, own...)`,
/// where `own` are the arguments other than `options`, a counting promise and `odeon::on`, and `T`
/// is `Start::value<Own...>`. Returns a future, unless one of the last two takes the outcome.
/// `start.about()` gives an `operation_info`. `start.abandon(args...)`, if there is one, is called
/// instead of `start` for an operation whose options have already ended it.
template <class Start, class... Args>
auto begin_operation(const Start& start, Args&&... args) {
  return begin_with_places(start, std::make_index_sequence<own_places<Args...>.size()>{},
                           std::forward<Args>(args)...);
}

}  // namespace odeon::detail
