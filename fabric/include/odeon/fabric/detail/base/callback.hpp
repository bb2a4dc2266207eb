#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace odeon {
template <class T>
class task;
}

namespace odeon::detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

/// For a function whose result nobody awaits. A task starts only when it is awaited.
template <class Returned>
constexpr void refuse_coroutine() {
  static_assert(!is_task<Returned>,
                "this function is a coroutine that nothing would await, so it would never run: "
                "call odeon::start or odeon::respond from a plain function");
}

/// A move-only `void()`. One of up to 48 bytes is stored in place, so that a callback and a
/// sequence number fill one cache line.
class callback {
 public:
  callback() noexcept = default;

  template <class F>
    requires(!std::same_as<std::decay_t<F>, callback> && std::invocable<std::decay_t<F>&>)
  callback(F&& function) {
    using stored = std::decay_t<F>;
    refuse_coroutine<std::invoke_result_t<stored&>>();
    if constexpr (fits<stored>) {
      new (storage_.data()) stored{std::forward<F>(function)};
      operations_ = &operations_for<stored>;
    } else {
      *this = [boxed = std::make_unique<stored>(std::forward<F>(function))] { (*boxed)(); };
    }
  }

  callback(callback&& other) noexcept { take(other); }
  callback& operator=(callback&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }
  ~callback() { reset(); }

  /// Moves from one that is then as good as destroyed, without writing to it.
  [[nodiscard]] static callback salvage(callback& ended) noexcept {
    callback taken;
    taken.operations_ = ended.operations_;
    taken.relocate_from(ended);
    return taken;
  }

  explicit operator bool() const noexcept { return operations_ != nullptr; }
  void operator()() { operations_->call(storage_.data()); }

  void reset() noexcept {
    const operations* const ending = std::exchange(operations_, nullptr);
    if (ending != nullptr && !ending->is_trivial) ending->destroy(storage_.data());
  }

 private:
  static constexpr std::size_t capacity = 48;

  template <class F>
  static constexpr bool fits = sizeof(F) <= capacity && alignof(F) <= alignof(void*) &&
                               std::is_nothrow_move_constructible_v<F>;

  struct operations {
    /// Whether copying its bytes moves it, and nothing destroys it.
    bool is_trivial;
    void (*call)(void*);
    void (*relocate)(void* from, void* to) noexcept;
    void (*destroy)(void*) noexcept;
  };

  template <class F>
  static constexpr operations operations_for{
      std::is_trivially_copyable_v<F>,
      [](void* stored) { static_cast<void>((*static_cast<F*>(stored))()); },
      [](void* from, void* to) noexcept {
        new (to) F{std::move(*static_cast<F*>(from))};
        std::destroy_at(static_cast<F*>(from));
      },
      [](void* stored) noexcept { std::destroy_at(static_cast<F*>(stored)); }};

  void take(callback& other) noexcept {
    operations_ = std::exchange(other.operations_, nullptr);
    relocate_from(other);
  }

  void relocate_from(callback& other) noexcept {
    if (operations_ == nullptr) return;
    if (operations_->is_trivial) {
      std::memcpy(storage_.data(), other.storage_.data(), capacity);
    } else {
      operations_->relocate(other.storage_.data(), storage_.data());
    }
  }

  const operations* operations_ = nullptr;
  alignas(void*) std::array<std::byte, capacity> storage_;
};

}  // namespace odeon::detail
