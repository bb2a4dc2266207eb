#include <atomic>
#include <bit>
#include <type_traits>

#include "odeon/fabric/memory.hpp"

namespace odeon::fabric {
namespace {

/// Every step works on the unsigned bits, so that all callers agree on the word's type.
template <class Number, class Bits>
Bits take(const atomic_step& step, std::byte* place) noexcept {
  static_assert(std::atomic_ref<Bits>::is_always_lock_free, "other processes share the word");
  const std::atomic_ref<Bits> word{*reinterpret_cast<Bits*>(place)};
  const auto operand = static_cast<Bits>(step.operand);
  const auto number = std::bit_cast<Number>(operand);
  const auto replace = [&](auto next) {
    Bits seen = word.load();
    for (;;) {
      const auto wanted = std::bit_cast<Bits>(next(std::bit_cast<Number>(seen)));
      if (wanted == seen || word.compare_exchange_weak(seen, wanted)) return seen;
    }
  };

  switch (step.action) {
    case atomic_action::load:
      return word.load();
    case atomic_action::exchange:
      return word.exchange(operand);
    case atomic_action::compare_exchange: {
      auto seen = static_cast<Bits>(step.expected);
      word.compare_exchange_strong(seen, operand);
      return seen;
    }
    case atomic_action::add:
      if constexpr (std::is_floating_point_v<Number>) {
        return replace([&](Number now) { return now + number; });
      } else {
        return word.fetch_add(operand);
      }
    case atomic_action::min:
      return replace([&](Number now) { return number < now ? number : now; });
    case atomic_action::max:
      return replace([&](Number now) { return now < number ? number : now; });
    case atomic_action::bit_and:
      return word.fetch_and(operand);
    case atomic_action::bit_or:
      return word.fetch_or(operand);
    case atomic_action::bit_xor:
      return word.fetch_xor(operand);
  }
  odeon::detail::panic("an atomic step has a known action");
}

}  // namespace

std::uint64_t atomic_step::apply(std::byte* word) const noexcept {
  switch (type) {
    case atomic_type::int32:
      return take<std::int32_t, std::uint32_t>(*this, word);
    case atomic_type::uint32:
      return take<std::uint32_t, std::uint32_t>(*this, word);
    case atomic_type::int64:
      return take<std::int64_t, std::uint64_t>(*this, word);
    case atomic_type::uint64:
      return take<std::uint64_t, std::uint64_t>(*this, word);
    case atomic_type::float64:
      return take<double, std::uint64_t>(*this, word);
  }
  odeon::detail::panic("an atomic step has a known type");
}

}  // namespace odeon::fabric
