#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace odeon::detail {

/// Applies an operation to arrays of elements, whatever their type and alignment.
class combiner {
 public:
  combiner() noexcept = default;

  template <class T, class Operation>
  combiner(std::type_identity<T> /*element*/, Operation operation)
      : apply_{&apply<T, Operation>}, element_size_{sizeof(T)} {
    static_assert(std::is_invocable_r_v<T, Operation&, T, T>,
                  "the operation must take two elements and give one");
    static_assert(sizeof(T) <= 16384, "an element of a reduction on spans has at most 16 KiB");
    if constexpr (!is_stateless<Operation>)
      state_ = std::make_shared<Operation>(std::move(operation));
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) apply_ = &apply_wide<T, Operation>;
#endif
  }

  [[nodiscard]] std::size_t element_size() const noexcept { return element_size_; }

  /// `to` is one of the two operands, or overlaps neither. `size` is in bytes.
  void operator()(std::byte* to, const std::byte* left, const std::byte* right,
                  std::size_t size) const {
    apply_(state_.get(), to, left, right, size);
  }

 private:
  template <class Operation>
  static constexpr bool is_stateless =
      std::is_empty_v<Operation> && std::is_default_constructible_v<Operation>;

  template <class T>
  [[gnu::always_inline]] static T load(const std::byte* from) noexcept {
    std::array<std::byte, sizeof(T)> copy;  // NOLINT(*-member-init)
    std::memcpy(copy.data(), from, sizeof(T));
    return __builtin_bit_cast(T, copy);
  }

  /// At `-O2`, a loop is vectorised only if its count is known, and its results cannot overlap
  /// later operands. clang would warn of a pragma that says so, if the operation cannot be
  /// vectorised.
  template <class T, std::size_t Count>
  [[gnu::always_inline]] static void apply_to_block(auto& operation, std::byte* to,
                                                    const std::byte* left, const std::byte* right) {
#ifdef __clang__
    std::array<std::byte, Count * sizeof(T)> aside;  // NOLINT(*-member-init)
    std::byte* const results = aside.data();
#else
    std::byte* const results = to;
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
    for (std::size_t at = 0; at < Count * sizeof(T); at += sizeof(T)) {
      const auto value =
          static_cast<T>(std::invoke(operation, load<T>(left + at), load<T>(right + at)));
      std::memcpy(results + at, &value, sizeof(T));
    }
    if (results != to) std::memcpy(to, results, Count * sizeof(T));
  }

  template <class T>
  [[gnu::always_inline]] static void apply_to_all(auto&& operation, std::byte* to,
                                                  const std::byte* left, const std::byte* right,
                                                  std::size_t size) {
    constexpr std::size_t block = std::max<std::size_t>(256 / sizeof(T), 1);
    std::size_t at = 0;
    for (; at + block * sizeof(T) <= size; at += block * sizeof(T))
      apply_to_block<T, block>(operation, to + at, left + at, right + at);
    for (; at < size; at += sizeof(T))
      apply_to_block<T, 1>(operation, to + at, left + at, right + at);
  }

  template <class T, class Operation>
  [[gnu::always_inline]] static void apply([[maybe_unused]] void* state, std::byte* to,
                                           const std::byte* left, const std::byte* right,
                                           std::size_t size) {
    if constexpr (is_stateless<Operation>) {
      apply_to_all<T>(Operation{}, to, left, right, size);
    } else {
      apply_to_all<T>(*static_cast<Operation*>(state), to, left, right, size);
    }
  }

#ifdef __x86_64__
  /// Without FMA, so that a result has the same bits on any processor.
  template <class T, class Operation>
  [[gnu::target("avx2"), gnu::flatten]] static void apply_wide(void* state, std::byte* to,
                                                               const std::byte* left,
                                                               const std::byte* right,
                                                               std::size_t size) {
    apply<T, Operation>(state, to, left, right, size);
  }
#endif

  void (*apply_)(void*, std::byte*, const std::byte*, const std::byte*, std::size_t) = nullptr;
  std::size_t element_size_ = 1;
  std::shared_ptr<void> state_;
};

}  // namespace odeon::detail
