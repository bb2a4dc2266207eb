#include "odeon/fabric/buffer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

#include "base/copy.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"

namespace odeon::fabric {
namespace {

constexpr std::size_t smallest_block = 128;
/// Larger blocks are not kept, and grow in place by `realloc`.
constexpr std::size_t largest_block = std::size_t{2} << 20;
constexpr std::size_t most_idle_bytes = std::size_t{16} << 20;

std::size_t block_size(std::size_t size) {
  return size > largest_block ? size : std::bit_ceil(std::max(size, smallest_block));
}

std::byte* allocated(void* block) {
  if (block == nullptr) throw std::bad_alloc{};
  return static_cast<std::byte*>(block);
}

}  // namespace

/// A pool's idle blocks, one list for each power of two. It lives until the pool and every buffer
/// from it are gone.
class detail::free_lists {
 public:
  std::byte* take(std::size_t capacity) {
    if (capacity <= largest_block) {
      const std::lock_guard guard{lock_};
      if (idle_block*& top = free_list(capacity); top != nullptr) {
        ++users_;
        idle_bytes_ -= capacity;
        return reinterpret_cast<std::byte*>(std::exchange(top, top->next));
      }
    }
    std::byte* fresh = allocated(std::malloc(capacity));
    const std::lock_guard guard{lock_};
    ++users_;
    return fresh;
  }

  /// The pool itself leaves with no block.
  void leave(std::byte* block, std::size_t capacity) noexcept {
    lock_.lock();
    if (block != nullptr && capacity <= largest_block &&
        idle_bytes_ + capacity <= most_idle_bytes) {
      idle_block*& top = free_list(capacity);
      top = new (std::exchange(block, nullptr)) idle_block{top};
      idle_bytes_ += capacity;
    }
    const bool last = --users_ == 0;
    lock_.unlock();
    if (block != nullptr) std::free(block);
    if (last) delete this;
  }

 private:
  struct idle_block {
    idle_block* next;
  };

  ~free_lists() {
    for (idle_block* top : free_lists_)
      while (top != nullptr) std::free(std::exchange(top, top->next));
  }

  idle_block*& free_list(std::size_t capacity) {
    return free_lists_[static_cast<std::size_t>(std::countr_zero(capacity))];
  }

  odeon::detail::biased_lock lock_;
  std::size_t users_ = 1;
  std::size_t idle_bytes_ = 0;
  std::array<idle_block*, std::countr_zero(largest_block) + 1> free_lists_{};
};

void buffer::grow(std::size_t capacity) {
  capacity = block_size(std::max(capacity, capacity_ + capacity_ / 2));
  if (free_lists_ == nullptr || capacity_ > largest_block) {
    data_ = allocated(std::realloc(data_, capacity));
  } else {
    std::byte* larger = free_lists_->take(capacity);
    std::memcpy(larger, data_, size_);
    free_lists_->leave(std::exchange(data_, larger), capacity_);
  }
  capacity_ = capacity;
}

void buffer::release() noexcept {
  if (free_lists_ != nullptr) {
    free_lists_->leave(data_, capacity_);
  } else {
    std::free(data_);
  }
}

buffer_pool::buffer_pool() : free_lists_{new detail::free_lists} {}

buffer_pool::~buffer_pool() {
  free_lists_->leave(nullptr, 0);
}

buffer buffer_pool::take(std::size_t size) {
  buffer taken;
  taken.capacity_ = block_size(size);
  taken.data_ = free_lists_->take(taken.capacity_);
  taken.size_ = size;
  taken.free_lists_ = free_lists_;
  return taken;
}

buffer buffer_pool::copy(bytes contents) {
  buffer taken = take(contents.size());
  copy_bytes(contents, taken.data());
  return taken;
}

}  // namespace odeon::fabric
