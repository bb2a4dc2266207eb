#pragma once

// The starts of put, get and atomics, which hand plain bytes to `global_memory`.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "odeon/runtime/global_ptr.hpp"
#include "odeon/runtime/put_options.hpp"

namespace odeon::detail {

class global_memory;

/// The elements that a put or get moves.
struct access {
  global_address remote;
  std::size_t element_size = 0;
  std::size_t local_size = 0;  ///< In bytes.
  /// Null for all of the local ones.
  const strided* shape = nullptr;
};

struct put_request {
  access elements;
  const std::byte* source = nullptr;
  /// Whether the source outlives the call.
  bool borrowed = true;
  std::optional<completion<void>> source_free;
  callback notice;
};

// Any thread may call these. Every failure goes to `done`.
void start_put(global_memory& memory, put_request&& request, completion<void> done) noexcept;
void start_get(global_memory& memory, const access& elements, std::byte* into,
               completion<void> done) noexcept;
/// `before` outlives the operation.
void start_update(global_memory& memory, const global_address& word, std::size_t size,
                  const fabric::atomic_step& step, std::uint64_t& before,
                  completion<void> done) noexcept;

/// Where `size` bytes at that address are in this process, or null if they are not or would be out
/// of bounds.
std::byte* find_mapped(global_memory& memory, const global_address& address,
                       std::size_t size) noexcept;

/// Orders a copy through a mapping before whatever this thread does next, even a load.
inline void publish_copy() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// Turns an operation that fills some storage into one that gives a `T` from its first bytes.
template <class T, class Storage>
class value_reader final : public receiver<void>, public recycled {
 public:
  explicit value_reader(completion<T> done) noexcept : done_{std::move(done)} {}

  void complete(result<>&& outcome) noexcept override {
    const std::unique_ptr<value_reader> self{this};
    if (!outcome) return done_(outcome.error());
    if constexpr (std::is_void_v<T>) {
      done_({});
    } else {
      std::array<std::byte, sizeof(T)> bytes{};
      std::memcpy(bytes.data(), &storage, sizeof(T));
      done_(std::bit_cast<T>(bytes));
    }
  }

  Storage storage{};

 private:
  completion<T> done_;
};

template <class Range, class T>
concept range_of = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                   std::same_as<std::ranges::range_value_t<Range>, T>;

template <class... Extra>
const strided* shape_among(const Extra&... extra) noexcept {
  if constexpr (count_of<is_strided, Extra...> != 0) {
    return &pick<is_strided>(extra...);
  } else {
    return nullptr;
  }
}

struct memory_start {
  [[nodiscard]] operation_info about() const noexcept {
    return {&host.engine(), name, static_cast<int>(elements.remote.rank)};
  }

  actor_rank& host;
  global_memory& memory;
  const char* name;
  access elements;
};

struct put_start : memory_start {
  template <class...>
  using value = void;

  template <class... Extra>
  void operator()(completion<void> done, bool, Extra&&... extra) const {
    static_assert(
        count_of<is_strided, Extra...> + count_of<is_target_notice, Extra...> +
                count_of<is_source_notice, Extra...> ==
            sizeof...(Extra),
        "put's extra arguments are strided, at_target, at_source, options, on and a promise");
    put_request request{elements, source, borrowed, std::nullopt, {}};
    request.elements.shape = shape_among(extra...);
    if constexpr (count_of<is_target_notice, Extra...> != 0) {
      const int rank = static_cast<int>(elements.remote.rank);
      try {
        // A null pointer has no rank, and fails below.
        if (rank >= 0) request.notice = pick<is_target_notice>(extra...).prepare(host, rank);
      } catch (...) {
        abandon(extra...);
        return done(name_failure(name, rank, to_error(std::current_exception())));
      }
    }
    if constexpr (count_of<is_source_notice, Extra...> != 0)
      request.source_free.emplace(pick<is_source_notice>(extra...).expect());
    start_put(memory, std::move(request), std::move(done));
  }

  /// For a put that never starts.
  template <class... Extra>
  static void abandon([[maybe_unused]] Extra&&... extra) {
    if constexpr (count_of<is_source_notice, Extra...> != 0)
      pick<is_source_notice>(extra...).expect()({});
  }

  const std::byte* source;
  bool borrowed;
};

struct get_start : memory_start {
  template <class...>
  using value = void;

  template <std::same_as<strided>... Shape>
  void operator()(completion<void> done, bool, const Shape&... shape) const {
    access wanted = elements;
    wanted.shape = shape_among(shape...);
    start_get(memory, wanted, into, std::move(done));
  }

  std::byte* into;
};

template <class T>
struct get_value_start : memory_start {
  template <class...>
  using value = T;

  void operator()(completion<T> done, bool) const {
    auto* const reader = new value_reader<T, std::array<std::byte, sizeof(T)>>{std::move(done)};
    start_get(memory, elements, reader->storage.data(), completion<void>{*reader});
  }
};

template <class Value>
struct update_start : memory_start {
  template <class...>
  using value = Value;

  void operator()(completion<Value> done, bool) const {
    auto* const reader = new value_reader<Value, std::uint64_t>{std::move(done)};
    start_update(memory, elements.remote, elements.element_size, step, reader->storage,
                 completion<void>{*reader});
  }

  fabric::atomic_step step;
};

}  // namespace odeon::detail
