#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "odeon/actors/detail/codec/shapes.hpp"
#include "odeon/fabric/memory.hpp"

namespace odeon {
namespace detail {

/// A byte in some rank's registered memory, and the allocation around it.
struct global_address {
  bool operator==(const global_address&) const = default;

  /// Whether `size` bytes from here lie inside the allocation.
  [[nodiscard]] bool holds(std::uint64_t size) const noexcept {
    return offset >= begin && offset <= end && size <= end - offset;
  }

  fabric::memory_key key;
  /// From the start of the region.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::int64_t rank = -1;
};

}  // namespace detail

/// Points to a `T` in the memory of some rank, and knows the bounds of its allocation. It can be
/// sent to any rank of the job, and is all that is needed to reach the memory. By default it is
/// null.
template <class T>
class global_ptr {
 public:
  using element_type = T;
  /// For Odeon's own layers.
  using registered_on_use = void;

  global_ptr() noexcept = default;

  explicit operator bool() const noexcept { return address_.key.id != 0; }
  bool operator==(const global_ptr&) const = default;

  /// The owner, or -1 if it is null.
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(address_.rank); }

  /// How many elements there are from here to the end of the allocation: 0 outside it.
  [[nodiscard]] std::size_t size() const noexcept {
    return address_.holds(0) ? (address_.end - address_.offset) / sizeof(T) : 0;
  }

  /// Arithmetic may leave the allocation. An access there is an error.
  global_ptr& operator+=(std::integral auto count) noexcept { return move_by(count, element_size); }
  global_ptr& operator-=(std::integral auto count) noexcept {
    return move_by(count, -element_size);
  }
  friend global_ptr operator+(global_ptr from, std::integral auto count) noexcept {
    return from += count;
  }
  friend global_ptr operator-(global_ptr from, std::integral auto count) noexcept {
    return from -= count;
  }

  /// Within one allocation.
  friend std::ptrdiff_t operator-(const global_ptr& to, const global_ptr& from) noexcept {
    return static_cast<std::ptrdiff_t>(to.address_.offset - from.address_.offset) / element_size;
  }

  /// For Odeon's own layers.
  explicit global_ptr(const detail::global_address& address) noexcept : address_{address} {}
  /// For Odeon's own layers.
  [[nodiscard]] const detail::global_address& address() const noexcept { return address_; }

 private:
  static constexpr auto element_size = static_cast<std::ptrdiff_t>(sizeof(T));

  global_ptr& move_by(std::integral auto count, std::ptrdiff_t each) noexcept {
    std::int64_t bytes = 0;
    // A step that overflows must not wrap back into the allocation.
    if (__builtin_mul_overflow(count, each, &bytes)) address_.end = address_.begin;
    address_.offset += static_cast<std::uint64_t>(bytes);
    return *this;
  }

  friend constexpr const char* odeon_message_name(detail::declaration<global_ptr>) {
    return "odeon.global_ptr";
  }

  detail::global_address address_;
};

}  // namespace odeon
