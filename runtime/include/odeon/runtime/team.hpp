#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/personas/detail/operation.hpp"
#include "odeon/runtime/detail/reduction.hpp"

namespace odeon {

template <class T>
class dist;

namespace detail {
class collectives;
class dist_table;
}  // namespace detail

/// Ranks that call collectives together, each in the same order. Collectives do not block, and
/// several may be under way. Each returns a future, or takes `odeon::on(...)` as a last argument.
class team {
 public:
  /// Teams come from `runtime::world`.
  team(detail::collectives& engine, detail::dist_table& dists) noexcept
      : engine_{engine}, dists_{dists} {}
  team(const team&) = delete;
  team& operator=(const team&) = delete;

  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;

  /// Completes once every rank has called it. It does not wait for messages: `quiesce` does.
  template <class... On>
  auto barrier(On&&... on) {
    return detail::begin_operation(barrier_start{this}, std::forward<On>(on)...);
  }

  /// Gives every rank the same value: all the ranks' values, combined in rank order by an
  /// associative `operation(T, T)`.
  template <class T, class Operation, class... On>
  auto allreduce(T&& value, Operation&& operation, On&&... on) {
    return detail::begin_operation(allreduce_start{this}, std::forward<T>(value),
                                   std::forward<Operation>(operation), std::forward<On>(on)...);
  }

 private:
  template <class T>
  friend class dist;

  struct barrier_start {
    template <class...>
    using value = void;

    void operator()(detail::completion<void> done, bool) const {
      self->start(std::make_unique<detail::barrier_reduction>(std::move(done)));
    }

    team* self;
  };

  struct allreduce_start {
    template <class... Args>
    using value = std::remove_cvref_t<std::tuple_element_t<0, std::tuple<Args...>>>;

    template <class T, class Value, class Operation>
    void operator()(detail::completion<T> done, bool, Value&& mine, Operation&& operation) const {
      self->start(std::make_unique<detail::value_reduction<T, std::decay_t<Operation>>>(
          std::forward<Value>(mine), std::forward<Operation>(operation), std::move(done)));
    }

    team* self;
  };

  void start(std::unique_ptr<detail::reduction> operation);
  /// Throws `errc::misuse` off the master persona.
  [[nodiscard]] detail::dist_table& dists() const;

  detail::collectives& engine_;
  detail::dist_table& dists_;
};

}  // namespace odeon
