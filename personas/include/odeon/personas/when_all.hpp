#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "odeon/personas/future.hpp"
#include "odeon/personas/task.hpp"

namespace odeon {
namespace detail {

template <class T>
using tuple_element_for = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class T>
using vector_for = std::conditional_t<std::is_void_v<T>, void, std::vector<tuple_element_for<T>>>;

/// Awaits one future into `value`, or keeps its error if it is the first.
template <class T>
task<> collect(future<T> source, std::optional<tuple_element_for<T>>& value, result<>& status) {
  result<T> outcome = co_await std::move(source).result();
  if (!outcome) {
    if (status) status = outcome.error();
  } else if constexpr (std::is_void_v<T>) {
    value.emplace();
  } else {
    value.emplace(*std::move(outcome));
  }
}

template <class T>
task<vector_for<T>> collect_vector(std::vector<future<T>> sources) {
  result<> status;
  std::vector<tuple_element_for<T>> values;
  values.reserve(sources.size());
  for (future<T>& source : sources) {
    std::optional<tuple_element_for<T>> value;
    co_await collect(std::move(source), value, status);
    if (value) values.push_back(std::move(*value));
  }
  status.value();
  if constexpr (!std::is_void_v<T>) co_return values;
}

template <std::size_t... Index, class... Ts>
task<std::tuple<tuple_element_for<Ts>...>> collect_tuple(std::index_sequence<Index...>,
                                                         future<Ts>... sources) {
  result<> status;
  std::tuple<std::optional<tuple_element_for<Ts>>...> values;
  std::vector<task<>> steps;
  (steps.push_back(collect(std::move(sources), std::get<Index>(values), status)), ...);
  for (task<>& step : steps) co_await step;
  status.value();
  co_return std::tuple<tuple_element_for<Ts>...>{std::move(std::get<Index>(values)).value()...};
}

}  // namespace detail

/// A future of all the values, in order: a `future<>` if they are. It is ready only once every
/// source is, and then fails with the error of the first that failed.
template <class T>
future<detail::vector_for<T>> when_all(std::vector<future<T>> sources) {
  return start(detail::collect_vector(std::move(sources)));
}

/// The same as a tuple, with `std::monostate` for each `future<>`.
template <class... Ts>
future<std::tuple<detail::tuple_element_for<Ts>...>> when_all(future<Ts>... sources) {
  return start(detail::collect_tuple(std::index_sequence_for<Ts...>{}, std::move(sources)...));
}

}  // namespace odeon
