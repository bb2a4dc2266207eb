#pragma once

// A loop's innermost part, which the compiler can vectorise.

#include <concepts>
#include <cstdint>
#include <functional>

#include "odeon/runtime/tasks.hpp"

namespace odeon::detail {

template <class Operation, class T, class Term>
concept adds_in_lanes =
    (std::same_as<T, double> || std::same_as<T, float>) &&
    (std::derived_from<Operation, std::plus<>> || std::same_as<Operation, std::plus<T>>) &&
    std::is_arithmetic_v<Term> && std::same_as<std::common_type_t<T, Term>, T>;

template <class Body, class Operation>
struct loop_functions {
  static constexpr bool sums = !std::same_as<Operation, no_sum>;

  /// Calls the body for those indices, and adds its values to `sum`.
  template <class T, class... Kept>
  T run(task_place at, std::int64_t first, std::int64_t last, T sum, const Kept&... args) const {
    using returned = decltype(call_at<true>(at, body, first, args...));
    static_assert(std::same_as<typename awaited<returned>::type, returned>,
                  "a loop's body is a plain function: fork coroutines in a scope instead");
    for (std::int64_t index = first; index < last; ++index) {
      if constexpr (sums) {
        sum = operation(std::move(sum), call_at<true>(at, body, +index, args...));
      } else {
        call_at<true>(at, body, +index, args...);
      }
    }
    return sum;
  }

  /// The same where the grouping is free. The compiler may not regroup a sum of floating-point
  /// numbers by itself, and each addition would wait for the one before.
  template <class T, class... Kept>
  T run_regrouped(task_place at, std::int64_t first, std::int64_t last, T sum,
                  const Kept&... args) const {
    using term = std::remove_cvref_t<decltype(call_at<true>(at, body, first, args...))>;
    if constexpr (adds_in_lanes<Operation, T, term>) {
      using lanes [[gnu::vector_size(16)]] = T;
      constexpr std::int64_t width = sizeof(lanes) / sizeof(T);
      const auto terms_at = [&](std::int64_t start) {
        lanes terms{};
#pragma GCC unroll 4
        for (std::int64_t lane = 0; lane < width; ++lane)
          terms[lane] = static_cast<T>(call_at<true>(at, body, start + lane, args...));
        return terms;
      };
      // Adding -0 changes no number, not even -0.
      lanes a = -lanes{};
      lanes b = a;
      lanes c = a;
      lanes d = a;
      for (; last - first >= 4 * width; first += 4 * width) {
        a += terms_at(first);
        b += terms_at(first + width);
        c += terms_at(first + 2 * width);
        d += terms_at(first + 3 * width);
      }
      const lanes all = (a + b) + (c + d);
      for (std::int64_t lane = 0; lane < width; ++lane) sum += all[lane];
    }
    return run(at, first, last, std::move(sum), args...);
  }

  [[no_unique_address]] Body body;
  [[no_unique_address]] Operation operation;
};

}  // namespace odeon::detail
