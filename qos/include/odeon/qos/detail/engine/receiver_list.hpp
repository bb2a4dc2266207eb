#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "odeon/fabric/buffer.hpp"

namespace odeon::detail {

/// The receivers of the calls that follow the first in a run, oldest first.
class receiver_list {
 public:
  receiver_list() noexcept = default;
  receiver_list(receiver_list&& other) noexcept
      : store_{std::move(other.store_)}, taken_{std::exchange(other.taken_, 0)} {}
  receiver_list& operator=(receiver_list&& other) noexcept {
    store_ = std::move(other.store_);
    taken_ = std::exchange(other.taken_, 0);
    return *this;
  }

  [[nodiscard]] std::size_t size() const noexcept { return (store_.size() - taken_) / width; }
  [[nodiscard]] bool empty() const noexcept { return store_.size() == taken_; }

  /// Makes sure that `push` does not allocate for that many more.
  void reserve(fabric::buffer_pool& pool, std::size_t more) {
    if (store_.data() == nullptr) store_ = pool.take(0);
    store_.reserve(store_.size() + more * width);
  }

  [[gnu::always_inline]] void push(void* receiver) {
    const std::size_t end = store_.size();
    store_.resize(end + width);
    std::memcpy(store_.data() + end, static_cast<const void*>(&receiver), width);
  }

  /// Moves out the oldest `count`, which it must have.
  void take(void** receivers, std::size_t count) noexcept {
    std::memcpy(static_cast<void*>(receivers), store_.data() + taken_, count * width);
    taken_ += count * width;
  }

 private:
  static constexpr std::size_t width = sizeof(void*);

  fabric::buffer store_;
  std::size_t taken_ = 0;
};

}  // namespace odeon::detail
