#pragma once

// A loop that stays on its rank, with the types of its body and its values.

#include <algorithm>
#include <iterator>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "odeon/runtime/detail/tasks/loop_body.hpp"
#include "odeon/runtime/detail/tasks/loop_core.hpp"

namespace odeon::detail {

/// The sums of some subtrees of a loop's halving. Each is combined with its sibling as soon as that
/// follows it, so the grouping is the same whoever has run which block.
template <class T>
class partial_sums {
 public:
  /// A subtree with no index has no sum.
  void add(std::uint64_t first, std::uint64_t blocks, std::optional<T>&& sum,
           const auto& operation) {
    for (; !parts_.empty(); parts_.pop_back(), blocks *= 2) {
      part& left = parts_.back();
      if (left.blocks != blocks || left.first + blocks != first || (first & blocks) == 0) break;
      if (!sum) {
        sum = std::move(left.sum);
      } else if (left.sum) {
        *sum = operation(std::move(*left.sum), std::move(*sum));
      }
      first = left.first;
    }
    if (parts_.capacity() == 0) parts_.reserve(usual_parts);
    parts_.push_back({first, blocks, std::move(sum)});
  }

  void take(partial_sums&& other) {
    if (parts_.empty()) return parts_.swap(other.parts_);
    std::ranges::move(other.parts_, std::back_inserter(parts_));
  }

  /// Once it has every block.
  [[nodiscard]] std::optional<T> total(const auto& operation) && {
    if (parts_.size() == 1) return std::move(parts_.front().sum);
    std::ranges::sort(parts_, {}, &part::first);
    partial_sums merged;
    for (part& each : parts_) merged.add(each.first, each.blocks, std::move(each.sum), operation);
    return std::move(merged.parts_.front().sum);
  }

 private:
  struct part {
    std::uint64_t first;
    std::uint64_t blocks;
    std::optional<T> sum;
  };

  static constexpr std::size_t usual_parts = 8;

  std::vector<part, small_list_allocator<part>> parts_;
};

/// `Value` is void, or else `T`.
template <class Value, class Functions, class T, class... Kept>
class local_loop final : public loop_core {
 public:
  /// It takes `done` unless it throws.
  local_loop(task_place at, const index_range& range, completion<Value>& done,
             const Functions& functions, T identity, Kept... args)
      : loop_core{at, range},
        given_{std::in_place, functions, std::move(identity), std::move(args)...},
        done_{std::move(done)} {}

 private:
  struct program {
    program(const Functions& given, T&& neutral, Kept&&... kept)
        : functions{given}, identity(std::move(neutral)), args{std::move(kept)...} {}

    Functions functions;
    T identity;
    std::tuple<Kept...> args;
  };

  class own_hand final : public hand {
   public:
    explicit own_hand(local_loop& whole) noexcept : hand{whole} {}

   private:
    [[nodiscard]] local_loop& whole() const noexcept { return static_cast<local_loop&>(loop()); }

    void run_batch(const batch& next) override {
      const program& given = *whole().given_;
      const auto run_with = [&](const Kept&... args) {
        if constexpr (Functions::sums) {
          std::optional<T> sum;
          if (next.first != next.last || whole().given_grain() == 0)
            sum.emplace(fold(given, next.first, next.last, next.blocks, args...));
          sums_.add(next.first_block, next.blocks, std::move(sum), given.functions.operation);
        } else {
          given.functions.run(whole().where(), next.first, next.last, given.identity, args...);
        }
      };
      std::apply(run_with, args_ ? *args_ : args_.emplace(given.args));
    }

    // NOLINTNEXTLINE(misc-no-recursion): a batch has a few blocks.
    T fold(const program& given, std::int64_t first, std::int64_t last, std::uint64_t blocks,
           const Kept&... args) const {
      const Functions& functions = given.functions;
      const std::int64_t grain = whole().given_grain();
      if (blocks <= 1 && grain == 0)
        return functions.run_regrouped(whole().where(), first, last, given.identity, args...);
      if (last - first <= grain)
        return functions.run(whole().where(), first, last, given.identity, args...);
      const std::int64_t cut = whole().middle(first, last);
      T lower = fold(given, first, cut, blocks / 2, args...);
      T upper = fold(given, cut, last, blocks / 2, args...);
      return functions.operation(std::move(lower), std::move(upper));
    }

    void put_down() noexcept override {
      args_.reset();
      sums_ = {};
    }

    void hand_in() override {
      if constexpr (Functions::sums) {
        const std::lock_guard guard{whole().lock_};
        whole().sums_.take(std::move(sums_));
      }
    }

    /// Each worker has its own copy.
    std::optional<std::tuple<Kept...>> args_;
    partial_sums<T> sums_;
  };

  std::unique_ptr<queued_task> make_hand() override { return std::make_unique<own_hand>(*this); }

  void finish(result<>&& status) noexcept override {
    result<Value> outcome = attempt<Value>([&] {
      status.value();
      if constexpr (Functions::sums)
        return std::move(sums_).total(given_->functions.operation).value_or(given_->identity);
    });
    if (!outcome) [[unlikely]]
      where().fail(outcome.error());
    // A hand that nobody has started may keep the loop for longer.
    given_.reset();
    done_(std::move(outcome));
  }

  std::optional<const program> given_;
  partial_sums<T> sums_;
  completion<Value> done_;
};

}  // namespace odeon::detail
