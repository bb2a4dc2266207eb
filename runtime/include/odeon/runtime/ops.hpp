#pragma once

#include <cstdint>
#include <functional>

namespace odeon {

/// A value and where it was found, for `ops::min_loc` and `ops::max_loc`.
template <class T, class Index = int>
struct located {
  bool operator==(const located&) const = default;

  /// Lets collectives by value and calls send it.
  template <class Inspector>
  friend auto inspect(Inspector& visit, located& self) {
    return visit(self.value, self.index);
  }

  T value{};
  Index index{};
};

namespace detail {

/// Ranks compare the `number` of their operations.
template <std::uint8_t Number, class Function>
struct known_operation : Function {
  static constexpr std::uint8_t number = Number;
};

template <class Operation>
inline constexpr std::uint8_t operation_number = 0;
template <std::uint8_t Number, class Function>
inline constexpr std::uint8_t operation_number<known_operation<Number, Function>> = Number;

struct lesser {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return right < left ? right : left;
  }
};

struct greater {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return left < right ? right : left;
  }
};

template <bool WantsLeast>
struct extreme_location {
  template <class T, class Index>
  constexpr located<T, Index> operator()(const located<T, Index>& left,
                                         const located<T, Index>& right) const {
    if (left.value == right.value) return right.index < left.index ? right : left;
    return (WantsLeast ? right.value < left.value : left.value < right.value) ? right : left;
  }
};

}  // namespace detail

/// Operations for reductions and scans, by value or on spans.
namespace ops {

inline constexpr detail::known_operation<1, std::plus<>> sum{};
inline constexpr detail::known_operation<2, std::multiplies<>> product{};
/// As `std::min` and `std::max`: of two values that are not ordered, the lower rank's is taken.
inline constexpr detail::known_operation<3, detail::lesser> min{};
inline constexpr detail::known_operation<4, detail::greater> max{};
/// On `located` values. Of equal values, the one with the lower index is taken.
inline constexpr detail::known_operation<5, detail::extreme_location<true>> min_loc{};
inline constexpr detail::known_operation<6, detail::extreme_location<false>> max_loc{};
inline constexpr detail::known_operation<7, std::bit_and<>> bit_and{};
inline constexpr detail::known_operation<8, std::bit_or<>> bit_or{};
inline constexpr detail::known_operation<9, std::bit_xor<>> bit_xor{};
inline constexpr detail::known_operation<10, std::logical_and<>> logical_and{};
inline constexpr detail::known_operation<11, std::logical_or<>> logical_or{};

}  // namespace ops

}  // namespace odeon
