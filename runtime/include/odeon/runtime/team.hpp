#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/runtime/detail/collectives/reduction.hpp"

namespace odeon {

template <class T>
class dist;

namespace detail {
class dist_table;
class io_support;
class team_core;
}  // namespace detail

/// Ranks that call collectives together, each in the same order. This is a handle: any thread may
/// copy or call it while its runtime lives, and the last one frees this rank's side of the team.
///
/// Collectives do not block, and several may be under way. Each keeps its own copy of its
/// arguments, and completes as any operation does: see `runtime`. If ranks differ in the
/// collective, its type or its root, or one of them gives a bad argument, it fails on all of them.
/// A deadline or a stop ends only this rank's wait: a collective that has started still goes on.
/// Once a member is lost, each collective gives the right result or `errc::peer_lost`, which may
/// differ between ranks, and later ones all fail. `shrink` gives a team that works again.
class team {
 public:
  /// Teams come from `runtime::world`, `runtime::local_team`, `split` and `shrink`.
  explicit team(std::shared_ptr<detail::team_core> core) noexcept : core_{std::move(core)} {}
  // A move copies too, so that no handle is ever null.
  team(const team&) noexcept = default;
  team& operator=(const team&) noexcept = default;

  /// False for what `split` gives a rank that joins no team. That has size 0 and rank -1.
  explicit operator bool() const noexcept { return size() != 0; }
  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;
  /// A member's rank in the job, as `rpc` takes it. Throws `errc::invalid_argument` for no member.
  [[nodiscard]] int world_rank(int member) const;

  /// Completes once every rank has called it. It does not wait for messages: `quiesce` does.
  template <class... Extra>
  auto barrier(Extra&&... extra) const {
    return detail::begin_operation(start<detail::barrier_collective>{{this, {kind::barrier}}},
                                   std::forward<Extra>(extra)...);
  }

  /// Gives every rank the root's value. The others' values only name the type.
  template <class T, class... Extra>
  auto broadcast(T&& value, int root, Extra&&... extra) const {
    using side = detail::reduction<detail::owned_t<T>, detail::keep_first>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::broadcast, root)}},
                                   std::forward<T>(value), std::forward<Extra>(extra)...);
  }

  /// Gives every rank the same value: all the ranks' values, combined in rank order by an
  /// associative `operation(T, T)`. The grouping depends only on the team's size.
  template <class T, class Operation, class... Extra>
  auto allreduce(T&& value, Operation&& operation, Extra&&... extra) const {
    using side = detail::reduction<detail::owned_t<T>, std::decay_t<Operation>>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::allreduce)}},
                                   std::forward<T>(value), std::forward<Operation>(operation),
                                   std::forward<Extra>(extra)...);
  }

  /// Gives a `std::optional<T>`: on the root what `allreduce` would give, and elsewhere nothing.
  template <class T, class Operation, class... Extra>
  auto reduce(T&& value, Operation&& operation, int root, Extra&&... extra) const {
    using side = detail::reduction<detail::owned_t<T>, std::decay_t<Operation>,
                                   std::optional<detail::owned_t<T>>>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::reduce, root)}},
                                   std::forward<T>(value), std::forward<Operation>(operation),
                                   std::forward<Extra>(extra)...);
  }

  /// Gives every rank a `std::vector<T>` of all the ranks' values, in rank order.
  template <class T, class... Extra>
  auto allgather(T&& value, Extra&&... extra) const {
    using side = detail::gathering<detail::owned_t<T>>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::allgather)}},
                                   std::forward<T>(value), std::forward<Extra>(extra)...);
  }

  /// The same for the root only. Elsewhere the vector is empty.
  template <class T, class... Extra>
  auto gather(T&& value, int root, Extra&&... extra) const {
    using side = detail::gathering<detail::owned_t<T>>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::gather, root)}},
                                   std::forward<T>(value), std::forward<Extra>(extra)...);
  }

  /// Sends `parts[r]` to each rank r, and gives a `std::vector<T>` of the parts that came, by their
  /// sender's rank. Parts that are containers may differ in length.
  template <class T, class... Extra>
  auto alltoallv(std::vector<T> parts, Extra&&... extra) const {
    return detail::begin_operation(
        start<detail::exchange_of<T>>{{this, signature<T>(kind::alltoallv)}}, std::move(parts),
        std::forward<Extra>(extra)...);
  }

  /// Gives the `team` of the ranks that name the same colour, ordered by key and then by their rank
  /// here. A negative colour joins none.
  template <class... Extra>
  auto split(int color, int key, Extra&&... extra) const {
    return detail::begin_operation(split_start{{this, {kind::split}}, color, key},
                                   std::forward<Extra>(extra)...);
  }

  /// Collective over the members that live, wherever the loss found them. Gives all of them the
  /// same `team`, in this one's order and without the lost members: this team itself, if there are
  /// none. Fails with `errc::peer_lost` unless more than half of this team take part.
  template <class... Extra>
  auto shrink(Extra&&... extra) const {
    return detail::begin_operation(shrink_start{this}, std::forward<Extra>(extra)...);
  }

 private:
  template <class T>
  friend class dist;
  friend class detail::io_support;

  using kind = detail::collective_kind;

  struct any_start {
    [[nodiscard]] detail::operation_info about() const noexcept;
    void abandon(const auto&...) const { self->abstain(); }

    const team* self;
    detail::collective_signature agreed;
  };

  template <class Side>
  struct start : any_start {
    template <class...>
    using value = typename Side::outcome;

    template <class... Args>
    void operator()(detail::completion<typename Side::outcome> done, bool, Args&&... args) const {
      self->run(std::make_unique<Side>(std::move(done), agreed, std::forward<Args>(args)...));
    }
  };

  struct split_start : any_start {
    template <class...>
    using value = team;

    void operator()(detail::completion<team> done, bool) const;

    int color;
    int key;
  };

  struct shrink_start {
    template <class...>
    using value = team;

    void operator()(detail::completion<team> done, bool) const;
    [[nodiscard]] detail::operation_info about() const noexcept;
    /// The other ranks still count on this one.
    void abandon(const auto&...) const { join_unheard(); }
    void join_unheard() const;

    const team* self;
  };

  template <class T>
  static detail::collective_signature signature(kind which, int root = 0) noexcept {
    return {which, detail::type_hash<detail::owned_t<T>>(), root};
  }

  void run(std::unique_ptr<detail::collective> side) const;
  /// Fails a collective that never starts here, or the others would pair it with this rank's next.
  void abstain() const;
  /// Throws `errc::misuse` off the master persona, and for a rank that joined no team.
  [[nodiscard]] detail::dist_table& dists() const;
  /// On the master persona.
  [[nodiscard]] bool has_every_living_rank() const;
  [[nodiscard]] std::uint64_t id() const noexcept;

  std::shared_ptr<detail::team_core> core_;
};

}  // namespace odeon
