#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/personas/detail/futures/completion.hpp"

namespace odeon::detail {

/// Counts operations. Once they and its maker have all completed it, it passes on the first error,
/// and frees itself. Any thread may call it.
class tally final : public receiver<void>, public recycled {
 public:
  explicit tally(completion<void> done) noexcept : done_{std::move(done)} {}

  /// One more operation, whose value is dropped.
  template <class T>
  [[nodiscard]] completion<T> expect() {
    if constexpr (std::is_void_v<T>) {
      pending_.fetch_add(1, std::memory_order_relaxed);
      return completion<void>{*this};
    } else {
      return completion<T>{*new dropper<T>{expect<void>()}};
    }
  }

  void complete(result<>&& outcome) noexcept override {
    if (!outcome && !failed_.exchange(true)) status_ = std::move(outcome);
    if (pending_.fetch_sub(1) != 1) return;
    const std::unique_ptr<tally> self{this};
    done_(std::move(status_));
  }

 private:
  template <class T>
  class dropper final : public receiver<T>, public recycled {
   public:
    explicit dropper(completion<void> counted) noexcept : counted_{std::move(counted)} {}

    void complete(result<T>&& outcome) noexcept override {
      const std::unique_ptr<dropper> self{this};
      counted_(outcome ? result<>{} : outcome.error());
    }

   private:
    completion<void> counted_;
  };

  completion<void> done_;
  std::atomic<std::size_t> pending_{1};
  std::atomic<bool> failed_{false};
  result<> status_;
};

}  // namespace odeon::detail
