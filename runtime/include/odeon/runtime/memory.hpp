#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/runtime/detail/memory/one_sided.hpp"
#include "odeon/runtime/global_atomic.hpp"

namespace odeon {

namespace detail {
class memory_operations;
}

/// Keeps a buffer of the program's own in reach of every rank. Destroy it before the buffer, and
/// before the runtime. After that, an access through its pointer is an error.
template <class T>
class registration {
 public:
  [[nodiscard]] const global_ptr<T>& pointer() const noexcept { return pointer_; }

 private:
  friend class detail::memory_operations;

  registration(std::shared_ptr<void> region, const detail::global_address& address) noexcept
      : region_{std::move(region)}, pointer_{address} {}

  std::shared_ptr<void> region_;
  global_ptr<T> pointer_;
};

namespace detail {

/// The part of `runtime` that works on global memory. Any thread may call it. Puts, gets and
/// atomics are not ordered against each other or against messages, until they complete.
class memory_operations {
 public:
  /// `count` elements of zero bytes, in this rank's segments. Throws `errc::out_of_memory`.
  template <class T>
  [[nodiscard]] global_ptr<T> allocate(std::size_t count = 1) {
    static_assert(std::is_trivially_copyable_v<T>, "global memory holds trivially copyable types");
    return global_ptr<T>{allocate_bytes(count, sizeof(T), alignof(T))};
  }

  /// Takes what `allocate` gave on this rank, or null. Throws `errc::invalid_argument` for any
  /// other.
  template <class T>
  void deallocate(const global_ptr<T>& allocation) {
    deallocate_bytes(allocation.address());
  }

  /// Makes a contiguous range of the program's own into global memory.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  [[nodiscard]] auto register_memory(Range&& buffer) {
    using element = std::ranges::range_value_t<Range>;
    static_assert(std::is_trivially_copyable_v<element>,
                  "global memory holds trivially copyable types");
    auto [region, address] = register_bytes(std::as_writable_bytes(std::span{buffer}));
    return registration<element>{std::move(region), address};
  }

  /// The elements from `pointer` to the end of its allocation, if this process can reach them
  /// directly: its own memory, and what was allocated by a rank on `shm`. Otherwise empty.
  template <class T>
  [[nodiscard]] std::span<T> local(const global_ptr<T>& pointer) const noexcept {
    std::byte* const start = local_bytes(pointer.address());
    return {reinterpret_cast<T*>(start), start != nullptr ? pointer.size() : 0};
  }

  /// Copies a contiguous range, or one value, to `target`, and completes once it is visible there.
  /// A range is borrowed until then, unless it is a temporary container. It also takes `strided`,
  /// `at_source` and `at_target`.
  template <class Source, class T, class... Extra>
  auto put(Source&& source, const global_ptr<T>& target, Extra&&... extra) {
    if constexpr (range_of<Source, T>) {
      return put_bytes(
          std::as_bytes(std::span{std::ranges::data(source), std::ranges::size(source)}),
          std::ranges::borrowed_range<Source>, target, std::forward<Extra>(extra)...);
    } else {
      static_assert(std::is_convertible_v<Source, T>,
                    "put takes a contiguous range of the target's type, or one such value");
      const T value = static_cast<T>(source);
      return put_bytes(std::as_bytes(std::span<const T, 1>{&value, 1}), false, target,
                       std::forward<Extra>(extra)...);
    }
  }

  /// Fills a contiguous range from `source`, and borrows it until then. It also takes `strided`.
  template <class T, range_of<T> Range, class... Extra>
    requires std::ranges::borrowed_range<Range>
  auto get(const global_ptr<T>& source, Range&& into, Extra&&... extra) {
    const auto bytes = std::as_writable_bytes(std::span{into});
    return begin_operation(get_start{start("get", source, bytes.size()), bytes.data()},
                           std::forward<Extra>(extra)...);
  }

  /// Gives the one value at `source`.
  template <class T, class... Extra>
    requires(!(range_of<Extra, T> || ...))
  auto get(const global_ptr<T>& source, Extra&&... extra) {
    return begin_operation(get_value_start<T>{start("get", source, sizeof(T))},
                           std::forward<Extra>(extra)...);
  }

  template <class T>
  [[nodiscard]] global_atomic<T> atomic(const global_ptr<T>& word) const noexcept {
    return {*actors_, *memory_, word};
  }

 protected:
  memory_operations() noexcept = default;
  ~memory_operations() = default;

  actor_rank* actors_ = nullptr;
  std::shared_ptr<global_memory> memory_;

 private:
  global_address allocate_bytes(std::size_t count, std::size_t size, std::size_t alignment);
  void deallocate_bytes(const global_address& allocation);
  std::pair<std::shared_ptr<void>, global_address> register_bytes(std::span<std::byte> buffer);
  [[nodiscard]] std::byte* local_bytes(const global_address& address) const noexcept;

  template <class T>
  memory_start start(const char* name, const global_ptr<T>& remote,
                     std::size_t local_size) const noexcept {
    return {*actors_, *memory_, name, {remote.address(), sizeof(T), local_size}};
  }

  template <std::size_t Extent, class T, class... Extra>
  auto put_bytes(std::span<const std::byte, Extent> source, bool borrowed,
                 const global_ptr<T>& target, Extra&&... extra) {
    // Through a mapping it is over at once, and then a future or a count has nothing to wait for.
    if constexpr (count_of<is_promise, Extra...> == sizeof...(Extra)) {
      std::byte* const mapped = find_mapped(*memory_, target.address(), source.size());
      if (mapped != nullptr && !source.empty() && find_executor() != nullptr) {
        (extra.check_open(), ...);
        move_memory(mapped, source.data(), source.size());
        publish_copy();
        return std::conditional_t<sizeof...(Extra) == 0, future<>, void>();
      }
    }
    return begin_operation(put_start{start("put", target, source.size()), source.data(), borrowed},
                           std::forward<Extra>(extra)...);
  }
};

}  // namespace detail
}  // namespace odeon
