#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

/// A fuzzer's input is a list of steps. Marks part them, not lengths, so that a mutation that adds
/// or removes bytes changes one step and leaves the later ones whole.
namespace odeon::fuzz {

using bytes = std::span<const std::byte>;
/// Allocated at its exact size, so that AddressSanitizer sees a read past its end.
using blob = std::vector<std::byte>;

inline constexpr std::array step_mark{std::byte{0xf5}, std::byte{0x7e}, std::byte{0x9a}};

/// Bounds the time that one input takes.
inline constexpr std::size_t max_steps = 64;

/// Reads the fields of one step. Past its end, every field is zero.
class step {
 public:
  explicit step(bytes contents) noexcept : rest_{contents} {}

  /// Any bytes must make a valid `T`: no `bool`, and no enum without a fixed type.
  template <class T>
  T take() noexcept {
    static_assert(std::is_trivially_copyable_v<T>);
    std::array<std::byte, sizeof(T)> raw{};
    const std::size_t size = std::min(raw.size(), rest_.size());
    std::ranges::copy(rest_.first(size), raw.begin());
    rest_ = rest_.subspan(size);
    return std::bit_cast<T>(raw);
  }

  /// One of the enumerators before `Choice::count`, from one byte.
  template <class Choice>
  Choice choose() noexcept {
    static_assert(sizeof(Choice) == 1);
    return static_cast<Choice>(take<std::uint8_t>() % static_cast<std::uint8_t>(Choice::count));
  }

  blob rest() {
    const bytes all = std::exchange(rest_, {});
    return {all.begin(), all.end()};
  }

 private:
  bytes rest_;
};

/// The fields' bytes, one after another: the contents of a span, vector or string, and the object
/// itself for anything else.
template <class... Fields>
blob join(const Fields&... fields) {
  blob joined;
  const auto append = [&]<class Field>(const Field& field) {
    bytes raw;
    if constexpr (std::ranges::contiguous_range<Field>) {
      raw = std::as_bytes(std::span{field});
    } else {
      static_assert(std::is_trivially_copyable_v<Field>);
      raw = std::as_bytes(std::span{&field, 1});
    }
    joined.insert(joined.end(), raw.begin(), raw.end());
  };
  (append(fields), ...);
  joined.shrink_to_fit();
  return joined;
}

/// Writes an input.
class script {
 public:
  /// Adds one step, whose fields are as for `join`.
  template <class... Fields>
  script& add(const Fields&... fields) {
    contents_ = join(contents_, fields..., step_mark);
    return *this;
  }

  [[nodiscard]] bytes contents() const noexcept { return contents_; }

 private:
  blob contents_;
};

/// The steps borrow `input`.
inline std::vector<step> split(bytes input) {
  std::vector<step> steps;
  while (!input.empty() && steps.size() < max_steps) {
    const auto mark = std::ranges::search(input, step_mark);
    steps.emplace_back(bytes{input.begin(), mark.begin()});
    input = {mark.end(), input.end()};
  }
  return steps;
}

}  // namespace odeon::fuzz
