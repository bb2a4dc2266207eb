#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/personas/detail/futures/plain_operation.hpp"
#include "odeon/runtime/detail/collectives/part_exchange.hpp"
#include "odeon/runtime/detail/collectives/reduction.hpp"
#include "odeon/runtime/detail/collectives/span_call.hpp"
#include "odeon/runtime/neighbor_exchange.hpp"
#include "odeon/runtime/ops.hpp"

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
/// Collectives do not block, and several may be under way. Each completes as any operation does:
/// see `runtime`. Those whose names end in `_into` borrow the caller's arrays until then, and the
/// others keep their own copy of their arguments. If ranks differ in the collective, its type, its
/// counts or its root, or one of them gives a bad argument, it fails on all of them.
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
    using side = detail::broadcasting<detail::owned_t<T>>;
    return detail::begin_operation(start<side>{{this, signature<T>(kind::broadcast, root)}},
                                   std::forward<T>(value), std::forward<Extra>(extra)...);
  }

  /// Gives every rank the same value: all the ranks' values, combined in rank order by an
  /// associative `operation(T, T)`. The grouping depends only on the team's size.
  template <class T, class Operation, class... Extra>
  auto allreduce(T&& value, Operation&& operation, Extra&&... extra) const {
    using side = detail::reduction<detail::owned_t<T>, std::decay_t<Operation>>;
    return detail::begin_operation(start<side>{{this, signature<T, Operation>(kind::allreduce)}},
                                   std::forward<T>(value), std::forward<Operation>(operation),
                                   std::forward<Extra>(extra)...);
  }

  /// Gives a `std::optional<T>`: on the root what `allreduce` would give, and elsewhere nothing.
  template <class T, class Operation, class... Extra>
  auto reduce(T&& value, Operation&& operation, int root, Extra&&... extra) const {
    using side = detail::reduction<detail::owned_t<T>, std::decay_t<Operation>,
                                   std::optional<detail::owned_t<T>>>;
    return detail::begin_operation(start<side>{{this, signature<T, Operation>(kind::reduce, root)}},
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
        start<detail::exchange_of<T, std::vector<T>>>{{this, signature<T>(kind::alltoallv)}},
        std::move(parts), std::forward<Extra>(extra)...);
  }

  /// Gives each rank r the root's `parts[r]`. The others' vectors only name the type.
  template <class T, class... Extra>
  auto scatter(std::vector<T> parts, int root, Extra&&... extra) const {
    return detail::begin_operation(
        start<detail::exchange_of<T, T>>{{this, signature<T>(kind::scatter, root)}},
        std::move(parts), std::forward<Extra>(extra)...);
  }

  /// Gives each rank the values of the ranks up to its own, combined in rank order.
  template <class T, class Operation, class... Extra>
  auto inclusive_scan(T&& value, Operation&& operation, Extra&&... extra) const {
    using side = detail::scanning<detail::owned_t<T>, std::decay_t<Operation>>;
    return detail::begin_operation(
        start<side>{{this, signature<T, Operation>(kind::inclusive_scan)}}, std::forward<T>(value),
        std::forward<Operation>(operation), std::forward<Extra>(extra)...);
  }

  /// As `inclusive_scan`, without the rank's own value. Rank 0 gets `T{}`.
  template <class T, class Operation, class... Extra>
  auto exclusive_scan(T&& value, Operation&& operation, Extra&&... extra) const {
    using side = detail::scanning<detail::owned_t<T>, std::decay_t<Operation>>;
    return detail::begin_operation(
        start<side>{{this, signature<T, Operation>(kind::exclusive_scan)}}, std::forward<T>(value),
        std::forward<Operation>(operation), std::forward<Extra>(extra)...);
  }

  // The collectives on spans. An array is a contiguous range of trivially copyable elements, and
  // must have exactly the size that the call needs. `input` and `output` may overlap. What `output`
  // holds after a failure is unspecified. `counts` has an entry for each rank, and is read at once.

  /// Copies the root's array into that of every other rank.
  template <class Array, class... Extra>
  auto broadcast_into(Array&& data, int root, Extra&&... extra) const {
    return on_spans(span_call::of<Array, Array>(kind::broadcast_into, std::forward<Array>(data),
                                                std::forward<Array>(data), root),
                    std::forward<Extra>(extra)...);
  }

  /// Combines the ranks' arrays, element by element and in rank order, by an associative
  /// `operation(T, T)`. Every rank gets the same bits.
  template <class Input, class Output, class Operation, class... Extra>
  auto allreduce_into(Input&& input, Output&& output, Operation&& operation,
                      Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::allreduce_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation)),
        std::forward<Extra>(extra)...);
  }

  /// As `allreduce_into`, for the root only. The others' outputs are not used.
  template <class Input, class Output, class Operation, class... Extra>
  auto reduce_into(Input&& input, Output&& output, Operation&& operation, int root,
                   Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::reduce_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation), root),
        std::forward<Extra>(extra)...);
  }

  /// Combines the inputs, cuts the result into equal blocks, and gives each rank r block r.
  template <class Input, class Output, class Operation, class... Extra>
  auto reduce_scatter_into(Input&& input, Output&& output, Operation&& operation,
                           Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::reduce_scatter_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation)),
        std::forward<Extra>(extra)...);
  }

  /// As `reduce_scatter_into`, where block r has `counts[r]` elements.
  template <class Input, class Output, class Operation, class... Extra>
  auto reduce_scatterv_into(Input&& input, Output&& output, std::span<const std::size_t> counts,
                            Operation&& operation, Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::reduce_scatterv_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation))
            .cut(counts, {}),
        std::forward<Extra>(extra)...);
  }

  /// Gives each rank the arrays of the ranks up to its own, combined in rank order.
  template <class Input, class Output, class Operation, class... Extra>
  auto inclusive_scan_into(Input&& input, Output&& output, Operation&& operation,
                           Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::inclusive_scan_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation)),
        std::forward<Extra>(extra)...);
  }

  /// As `inclusive_scan_into`, without the rank's own array. Rank 0 gets zeros.
  template <class Input, class Output, class Operation, class... Extra>
  auto exclusive_scan_into(Input&& input, Output&& output, Operation&& operation,
                           Extra&&... extra) const {
    return on_spans(
        span_call::reducing(kind::exclusive_scan_into, std::forward<Input>(input),
                            std::forward<Output>(output), std::forward<Operation>(operation)),
        std::forward<Extra>(extra)...);
  }

  /// Puts the ranks' inputs behind each other in every rank's output, in rank order.
  template <class Input, class Output, class... Extra>
  auto allgather_into(Input&& input, Output&& output, Extra&&... extra) const {
    return on_spans(span_call::of(kind::allgather_into, std::forward<Input>(input),
                                  std::forward<Output>(output)),
                    std::forward<Extra>(extra)...);
  }

  /// As `allgather_into`, where the input of rank r has `counts[r]` elements.
  template <class Input, class Output, class... Extra>
  auto allgatherv_into(Input&& input, Output&& output, std::span<const std::size_t> counts,
                       Extra&&... extra) const {
    return on_spans(span_call::of(kind::allgatherv_into, std::forward<Input>(input),
                                  std::forward<Output>(output))
                        .cut({}, counts),
                    std::forward<Extra>(extra)...);
  }

  /// As `allgather_into`, for the root only. The others' outputs are not used.
  template <class Input, class Output, class... Extra>
  auto gather_into(Input&& input, Output&& output, int root, Extra&&... extra) const {
    return on_spans(span_call::of(kind::gather_into, std::forward<Input>(input),
                                  std::forward<Output>(output), root),
                    std::forward<Extra>(extra)...);
  }

  /// As `allgatherv_into`, for the root only. The others' outputs and counts are not used.
  template <class Input, class Output, class... Extra>
  auto gatherv_into(Input&& input, Output&& output, std::span<const std::size_t> counts, int root,
                    Extra&&... extra) const {
    return on_spans(span_call::of(kind::gatherv_into, std::forward<Input>(input),
                                  std::forward<Output>(output), root)
                        .cut({}, counts),
                    std::forward<Extra>(extra)...);
  }

  /// Cuts the root's input into equal blocks, and gives each rank r block r. The others' inputs are
  /// not used.
  template <class Input, class Output, class... Extra>
  auto scatter_into(Input&& input, Output&& output, int root, Extra&&... extra) const {
    return on_spans(span_call::of(kind::scatter_into, std::forward<Input>(input),
                                  std::forward<Output>(output), root),
                    std::forward<Extra>(extra)...);
  }

  /// As `scatter_into`, where block r has `counts[r]` elements. Only the root's counts are used.
  template <class Input, class Output, class... Extra>
  auto scatterv_into(Input&& input, Output&& output, std::span<const std::size_t> counts, int root,
                     Extra&&... extra) const {
    return on_spans(span_call::of(kind::scatterv_into, std::forward<Input>(input),
                                  std::forward<Output>(output), root)
                        .cut(counts, {}),
                    std::forward<Extra>(extra)...);
  }

  /// Cuts both arrays into equal blocks. Block r of the input goes to rank r, and block r of the
  /// output comes from it.
  template <class Input, class Output, class... Extra>
  auto alltoall_into(Input&& input, Output&& output, Extra&&... extra) const {
    return on_spans(span_call::of(kind::alltoall_into, std::forward<Input>(input),
                                  std::forward<Output>(output)),
                    std::forward<Extra>(extra)...);
  }

  /// As `alltoall_into`, with the sizes of the blocks in the two lists of counts.
  template <class Input, class Output, class... Extra>
  auto alltoallv_into(Input&& input, std::span<const std::size_t> input_counts, Output&& output,
                      std::span<const std::size_t> output_counts, Extra&&... extra) const {
    return on_spans(span_call::of(kind::alltoallv_into, std::forward<Input>(input),
                                  std::forward<Output>(output))
                        .cut(input_counts, output_counts),
                    std::forward<Extra>(extra)...);
  }

  /// Gives a `neighbor_exchange<T>` that sends and receives those blocks. The blocks from one rank
  /// to another pair up in the order of the two lists, and each pair must agree in its count.
  template <class T, class... Extra>
  auto neighbors(std::span<const neighbor_block> sent, std::span<const neighbor_block> received,
                 Extra&&... extra) const {
    return detail::begin_operation(
        neighbors_start<T>{{this, signature<T>(kind::neighbors)}, {sent, received, sizeof(T)}},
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
  using span_call = detail::span_call;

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
      self->run(std::make_unique<Side>(*self->core_, std::move(done), agreed,
                                       std::forward<Args>(args)...));
    }
  };

  struct span_start : any_start {
    template <class...>
    using value = void;

    void operator()(detail::completion<void> done, bool) const;

    span_call& call;
  };

  template <class T>
  struct neighbors_start : any_start {
    template <class...>
    using value = neighbor_exchange<T>;

    void operator()(detail::completion<neighbor_exchange<T>> done, bool) const {
      using pattern = std::shared_ptr<const detail::neighborhood>;
      const auto wrap = [](pattern made) { return neighbor_exchange<T>{std::move(made)}; };
      self->run(make_neighborhood_setup(
          *self->core_, detail::converting<pattern>(std::move(done), wrap), agreed, lists));
    }

    detail::neighbor_lists lists;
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

  template <class T, class Operation = void>
  static detail::collective_signature signature(kind which, int root = 0) noexcept {
    return {which, detail::operation_number<std::decay_t<Operation>>,
            detail::type_hash<detail::owned_t<T>>(), root};
  }

  template <class... Extra>
  auto on_spans(span_call&& call, Extra&&... extra) const {
    return detail::begin_operation(span_start{{this, {call.signature.kind}}, call},
                                   std::forward<Extra>(extra)...);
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
