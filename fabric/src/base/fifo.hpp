#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace odeon::fabric {

/// A queue that, unlike `std::deque`, allocates nothing while unused or in steady use.
template <class T>
class fifo {
 public:
  using iterator = typename std::vector<T>::iterator;

  [[nodiscard]] bool empty() const noexcept { return items_.empty(); }
  [[nodiscard]] iterator begin() noexcept {
    return items_.begin() + static_cast<std::ptrdiff_t>(head_);
  }
  [[nodiscard]] iterator end() noexcept { return items_.end(); }
  [[nodiscard]] T& front() noexcept { return items_[head_]; }

  void push(T&& item) { items_.push_back(std::move(item)); }

  T pop() {
    T oldest = std::move(items_[head_++]);
    if (head_ == items_.size()) {
      items_.clear();
      head_ = 0;
    } else if (head_ >= smallest_gap && head_ * 2 >= items_.size()) {
      items_.erase(items_.begin(), begin());
      head_ = 0;
    }
    return oldest;
  }

  /// Costs as much as the search that found `position`.
  T take(iterator position) {
    for (; position != begin(); --position) std::swap(*position, *(position - 1));
    return pop();
  }

 private:
  /// A queue that never runs empty closes up its gap once that is half of it, and worth the moves.
  static constexpr std::size_t smallest_gap = 64;

  std::vector<T> items_;
  std::size_t head_ = 0;
};

}  // namespace odeon::fabric
