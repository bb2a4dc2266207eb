#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace odeon::fabric {

/// Bytes that somebody else owns.
using bytes = std::span<const std::byte>;

namespace detail {
class free_lists;
}

/// Owned, uninitialised bytes, which return to their pool when destroyed. A buffer may move between
/// threads and outlive its pool.
class buffer {
 public:
  buffer() noexcept = default;
  buffer(buffer&& other) noexcept
      : data_{std::exchange(other.data_, nullptr)},
        size_{std::exchange(other.size_, 0)},
        capacity_{std::exchange(other.capacity_, 0)},
        free_lists_{std::exchange(other.free_lists_, nullptr)} {}
  buffer& operator=(buffer&& other) noexcept {
    buffer{std::move(other)}.swap(*this);
    return *this;
  }
  ~buffer() {
    if (data_ != nullptr) release();
  }

  [[nodiscard]] std::byte* data() noexcept { return data_; }
  [[nodiscard]] const std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bytes view() const noexcept { return {data_, size_}; }

  /// Keeps the contents. Throws `std::bad_alloc`.
  void reserve(std::size_t size) {
    if (size > capacity_) [[unlikely]]
      grow(size);
  }
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }

  void swap(buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(free_lists_, other.free_lists_);
  }

 private:
  friend class buffer_pool;

  void grow(std::size_t capacity);
  void release() noexcept;

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  detail::free_lists* free_lists_ = nullptr;
};

/// Recycles buffers, so that steady traffic allocates nothing. It keeps at most 16 MiB of idle
/// ones. Any thread may call it.
class buffer_pool {
 public:
  buffer_pool();
  buffer_pool(const buffer_pool&) = delete;
  buffer_pool& operator=(const buffer_pool&) = delete;
  ~buffer_pool();

  /// Throws `std::bad_alloc`.
  [[nodiscard]] buffer take(std::size_t size);
  [[nodiscard]] buffer copy(bytes contents);

 private:
  detail::free_lists* free_lists_;
};

}  // namespace odeon::fabric
