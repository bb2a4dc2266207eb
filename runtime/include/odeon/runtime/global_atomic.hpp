#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "odeon/runtime/detail/memory/one_sided.hpp"

namespace odeon {

/// Atomic operations on one integer of 32 or 64 bits, or one double, from `runtime::atomic`. They
/// are the CPU's own, sequentially consistent, so they agree with each other from every rank and
/// with a `std::atomic_ref` at the owner. All but `store` give the value that was there before.
template <class T>
class global_atomic {
  static_assert(std::same_as<T, double> || (std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8)),
                "atomics work on integers of 32 and 64 bits, and on doubles");
  using action = fabric::atomic_action;

 public:
  global_atomic(detail::actor_rank& host, detail::global_memory& memory,
                const global_ptr<T>& word) noexcept
      : host_{&host}, memory_{&memory}, word_{word} {}

  auto load(auto&&... extra) const {
    return run<T>(action::load, {}, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto store(T value, auto&&... extra) const {
    return run<void>(action::exchange, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto exchange(T value, auto&&... extra) const {
    return run<T>(action::exchange, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  /// It has succeeded if it gives the bits of `expected`.
  auto compare_exchange(T expected, T desired, auto&&... extra) const {
    return run<T>(action::compare_exchange, desired, expected,
                  std::forward<decltype(extra)>(extra)...);
  }

  /// Integers wrap.
  auto fetch_add(T value, auto&&... extra) const {
    return run<T>(action::add, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto fetch_min(T value, auto&&... extra) const {
    return run<T>(action::min, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto fetch_max(T value, auto&&... extra) const {
    return run<T>(action::max, value, {}, std::forward<decltype(extra)>(extra)...);
  }

  auto fetch_and(T value, auto&&... extra) const
    requires std::integral<T>
  {
    return run<T>(action::bit_and, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto fetch_or(T value, auto&&... extra) const
    requires std::integral<T>
  {
    return run<T>(action::bit_or, value, {}, std::forward<decltype(extra)>(extra)...);
  }
  auto fetch_xor(T value, auto&&... extra) const
    requires std::integral<T>
  {
    return run<T>(action::bit_xor, value, {}, std::forward<decltype(extra)>(extra)...);
  }

 private:
  static constexpr fabric::atomic_type type() noexcept {
    using enum fabric::atomic_type;
    if (std::same_as<T, double>) return float64;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? int32 : uint32;
    return std::is_signed_v<T> ? int64 : uint64;
  }

  static std::uint64_t bits(T value) noexcept {
    std::uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    return word;
  }

  template <class Value, class... Extra>
  auto run(action what, T operand, T expected, Extra&&... extra) const {
    const detail::update_start<Value> start{
        {*host_, *memory_, "atomic", {word_.address(), sizeof(T), sizeof(T)}},
        {type(), what, bits(operand), bits(expected)}};
    return detail::begin_operation(start, std::forward<Extra>(extra)...);
  }

  detail::actor_rank* host_;
  detail::global_memory* memory_;
  global_ptr<T> word_;
};

}  // namespace odeon
