#pragma once

#include <array>
#include <coroutine>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "odeon/personas/detail/execution/idling.hpp"

namespace odeon {
class persona;
}

namespace odeon::detail {

class executor;
class progress_engine;
class persona_core;
class worker;

/// Keeps freed futures and coroutine frames for reuse. Each block is an allocation of its own, so
/// it may be given to another cache than it was taken from.
class block_cache {
 public:
  block_cache() noexcept = default;
  block_cache(const block_cache&) = delete;
  block_cache& operator=(const block_cache&) = delete;
  ~block_cache();

  void* take(std::size_t size) {
    if (size > largest) return ::operator new(size);
    free_list& from = lists_[lines_for(size) - 1];
    if (from.top == nullptr) return ::operator new(lines_for(size) * line - heap_header);
    --from.count;
    block* const taken = std::exchange(from.top, from.top->next);
    // A prefetch of a null pointer walks the page tables, which takes 40 ns in a virtual machine.
    if (from.top != nullptr) __builtin_prefetch(from.top, 1);
    return taken;
  }

  void give(void* memory, std::size_t size) noexcept {
    if (size <= largest) {
      if (free_list& to = lists_[lines_for(size) - 1];
          to.count < most_bytes_in_a_list / (lines_for(size) * line)) {
        ++to.count;
        to.top = new (memory) block{to.top};
        return;
      }
    }
    ::operator delete(memory);
  }

 private:
  /// A block takes a multiple of 64 bytes, together with the header that glibc gives it.
  static constexpr std::size_t line = 64;
  static constexpr std::size_t heap_header = 8;
  static constexpr std::size_t most_lines = 17;
  static constexpr std::size_t largest = most_lines * line - heap_header;
  static constexpr std::size_t lines_for(std::size_t size) noexcept {
    return (size + heap_header + line - 1) / line;
  }
#if defined(__SANITIZE_ADDRESS__)
  static constexpr std::size_t most_bytes_in_a_list = 0;  // Reuse would hide a use after free.
#else
  static constexpr std::size_t most_bytes_in_a_list = std::size_t{256} << 10;
#endif

  struct block {
    block* next;
  };
  struct free_list {
    block* top = nullptr;
    std::size_t count = 0;
  };

  std::array<free_list, most_lines> lists_{};
};

/// What one thread, real or simulated, is doing.
struct context {
  context() noexcept;
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context();

  /// Made on first use, at the bottom of the stack. Only on the thread itself.
  persona& default_persona();
  /// Destroys it, with whatever waits in it.
  void close_default_persona() noexcept;

  /// Whose callback or task is running, if any.
  executor* active = nullptr;
  /// Whether Odeon called the code that is running: a callback, a task or an actor.
  bool called_back = false;
  /// The coroutine that `resume` runs next.
  std::coroutine_handle<> next;
  /// Latest last.
  std::vector<persona_core*> held;
  /// Set on a worker's thread.
  detail::worker* worker = nullptr;
  int worker_index = -1;
  /// The runtime that started the thread, or else those that it has used.
  progress_engine* starter = nullptr;
  std::vector<std::weak_ptr<progress_engine>> used;
  /// The last exception that was passed to the sender of the message that caused it.
  std::exception_ptr returned_failure;
  block_cache blocks;
  yield_budget yields;

 private:
  std::unique_ptr<persona> default_;
};

/// Odeon's one thread-local. A simulation swaps it. The model spares each use a call.
// NOLINTNEXTLINE(*-avoid-non-const-global-variables)
[[gnu::tls_model("initial-exec")]] extern constinit thread_local context* current_context;

/// Gives a thread that Odeon did not start a context, for the rest of its life.
context& adopt_this_thread();

inline context& this_context() {
  return current_context != nullptr ? *current_context : adopt_this_thread();
}

/// Makes a context the current one.
class context_scope {
 public:
  explicit context_scope(context& entered) noexcept
      : outer_{std::exchange(current_context, &entered)} {}
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() { current_context = outer_; }

 private:
  context* outer_;
};

/// Marks code that Odeon calls back, on behalf of an executor or of none.
class callback_scope {
 public:
  callback_scope(context& thread, executor* active) noexcept
      : thread_{thread},
        outer_active_{std::exchange(thread.active, active)},
        outer_called_back_{std::exchange(thread.called_back, true)} {}
  callback_scope(const callback_scope&) = delete;
  callback_scope& operator=(const callback_scope&) = delete;
  ~callback_scope() {
    thread_.active = outer_active_;
    thread_.called_back = outer_called_back_;
  }

 private:
  context& thread_;
  executor* outer_active_;
  bool outer_called_back_;
};

/// A base for small objects that come and go with each operation.
struct recycled {
  // g++ warns of a mismatch whenever it inlines only one of the two.
  [[gnu::always_inline]] static void* operator new(std::size_t size) {
    return this_context().blocks.take(size);
  }
  [[gnu::always_inline]] static void operator delete(void* memory, std::size_t size) noexcept {
    current_context != nullptr ? current_context->blocks.give(memory, size)
                               : ::operator delete(memory);
  }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

/// The same for the nodes of a container.
template <class T>
struct recycling_allocator {
  static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  using value_type = T;

  recycling_allocator() noexcept = default;
  template <class Other>
  recycling_allocator(const recycling_allocator<Other>&) noexcept {}
  bool operator==(const recycling_allocator&) const noexcept = default;

  T* allocate(std::size_t count) {
    return static_cast<T*>(recycled::operator new(count * sizeof(T)));
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    recycled::operator delete(memory, count * sizeof(T));
  }
};

template <class T>
using small_list_allocator = std::conditional_t<alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__,
                                                recycling_allocator<T>, std::allocator<T>>;

template <class Key, class Value>
using recycling_map =
    std::map<Key, Value, std::less<>, recycling_allocator<std::pair<const Key, Value>>>;

/// Runs a coroutine, and each one that it hands over to through `context::next`. Symmetric transfer
/// would do the same, but g++ grows the stack with it unless it optimises.
inline void resume(std::coroutine_handle<> coroutine) {
  context& thread = this_context();
  do {
    coroutine.resume();
    coroutine = std::exchange(thread.next, nullptr);
  } while (coroutine);
}

}  // namespace odeon::detail
