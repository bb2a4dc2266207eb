#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace odeon::detail {

/// A queue whose items keep the number that they got when they were added. It allocates nothing
/// while unused or in steady use. An item that was popped is destroyed when its place is reused.
template <class T>
class numbered_queue {
 public:
  explicit numbered_queue(std::uint64_t first = 0) noexcept : begin_{first}, end_{first} {}

  /// The numbers of the oldest item and of the next to be added.
  [[nodiscard]] std::uint64_t first() const noexcept { return begin_; }
  [[nodiscard]] std::uint64_t next() const noexcept { return end_; }
  [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_; }
  [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }
  [[nodiscard]] bool contains(std::uint64_t number) const noexcept {
    return number - begin_ < size();
  }

  [[nodiscard]] T& operator[](std::uint64_t number) noexcept { return items_[number & mask_]; }
  [[nodiscard]] const T& operator[](std::uint64_t number) const noexcept {
    return items_[number & mask_];
  }
  [[nodiscard]] T& front() noexcept { return (*this)[begin_]; }
  [[nodiscard]] T& back() noexcept { return (*this)[end_ - 1]; }

  /// After this, the next `push` allocates nothing.
  void make_room() {
    if (size() == items_.size()) [[unlikely]]
      grow();
  }
  void push(T&& item) {
    make_room();
    (*this)[end_++] = std::move(item);
  }
  void pop() noexcept { ++begin_; }
  void pop_back() noexcept { --end_; }

  /// The number of the item with that key, or `next()`. Keys must rise.
  [[nodiscard]] std::uint64_t find(std::uint64_t T::* key, std::uint64_t wanted) const noexcept {
    std::uint64_t low = begin_;
    for (std::uint64_t high = end_; low < high;) {
      const std::uint64_t middle = low + (high - low) / 2;
      if ((*this)[middle].*key < wanted) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low != end_ && (*this)[low].*key == wanted ? low : end_;
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<T> larger(std::max<std::size_t>(8, 2 * items_.size()));
    const std::uint64_t mask = larger.size() - 1;
    for (std::uint64_t number = begin_; number != end_; ++number)
      larger[number & mask] = std::move((*this)[number]);
    items_.swap(larger);
    mask_ = mask;
  }

  std::vector<T> items_;
  std::uint64_t mask_ = 0;
  std::uint64_t begin_;
  std::uint64_t end_;
};

}  // namespace odeon::detail
