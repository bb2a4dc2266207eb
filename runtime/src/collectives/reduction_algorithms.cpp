#include <algorithm>
#include <ranges>

#include "collectives/algorithms.hpp"
#include "collectives/trees.hpp"

namespace odeon::detail {
namespace {

using slice = schedule::slice;

enum stream_number : std::uint32_t { to_combine, combined, moved };

slice overlap_of(slice one, slice other) noexcept {
  const std::size_t at = std::max(one.at, other.at);
  return {at, std::max(std::min(one.end(), other.end()), at) - at};
}

/// Memory for a slice of the array.
template <class Byte>
struct slice_memory {
  [[nodiscard]] Byte* of(slice part) const noexcept { return start + (part.at - at); }

  Byte* start = nullptr;
  std::size_t at = 0;
};

/// One rank's part in a recursive halving. The lower half of a subtree always stands on the left.
class halving {
 public:
  halving(const array_call& call, const combiner& operation)
      : call_{call},
        rank_{call.layout.rank()},
        element_size_{operation.element_size()},
        held_{call.input.data()} {
    call.streams.pipeline(&operation);
    for (rank_range subtree = everyone(); subtree.size() > 1;
         subtree = halving_tree::half_with(rank_, subtree))
      subtrees_.push_back(subtree);
  }

  [[nodiscard]] rank_range everyone() const noexcept { return {0, call_.layout.size()}; }
  /// Those that this rank is in and that have two halves, from the largest.
  [[nodiscard]] std::span<const rank_range> subtrees() const noexcept { return subtrees_; }
  /// Where its partial results are.
  [[nodiscard]] slice_memory<const std::byte> held() const noexcept { return held_; }

  [[nodiscard]] slice own_slice(rank_range subtree) const noexcept {
    return slice_at(halving_tree::slice_of(rank_, subtree), subtree);
  }

  /// From now on, results go there. Otherwise they go to scratch memory.
  void work_in(slice_memory<std::byte> memory) noexcept { work_ = memory; }

  /// Combines the results of a subtree's two halves. The ranks of `keepers`, which is that subtree
  /// or one of its halves, then share the array.
  void merge(rank_range subtree, rank_range keepers) {
    const rank_range ours = halving_tree::half_with(rank_, subtree);
    const rank_range theirs = halving_tree::half_without(rank_, subtree);
    for_owners(keepers, own_slice(ours), [&](int owner, slice part) {
      if (owner != rank_) call_.streams.send(owner, to_combine, part, held_.of(part));
    });
    if (!keepers.contains(rank_)) return;
    const slice kept = own_slice(keepers);
    if (work_.start == nullptr) work_ = {call_.scratch(kept.size), kept.at};
    for_owners(theirs, kept, [&](int owner, slice part) {
      call_.streams.receive(owner, to_combine, part,
                            {work_.of(part), held_.of(part), ours.first < theirs.first});
    });
    held_ = {work_.start, work_.at};
  }

  /// Undoes the sharing of `merge(subtree, subtree)`, for the halves that want the result.
  void unmerge(rank_range subtree, bool for_ours, bool for_theirs) {
    const rank_range ours = halving_tree::half_with(rank_, subtree);
    if (for_theirs)
      for_owners(halving_tree::half_without(rank_, subtree), own_slice(subtree),
                 [&](int owner, slice part) {
                   call_.streams.send(owner, combined, part, held_.of(part));
                 });
    if (for_ours)
      for_owners(subtree, own_slice(ours), [&](int owner, slice part) {
        if (owner != rank_) call_.streams.receive(owner, combined, part, {work_.of(part)});
      });
  }

  /// Calls `visit(rank, slice)` for each rank that has some of `wanted` in that subtree.
  void for_owners(rank_range subtree, slice wanted, const auto& visit) const {
    const auto all = std::views::iota(0, subtree.size());
    const auto is_before = [&](int index) { return slice_at(index, subtree).end() <= wanted.at; };
    for (auto next = std::ranges::partition_point(all, is_before); next != all.end(); ++next) {
      const slice theirs = slice_at(*next, subtree);
      if (theirs.at >= wanted.end()) return;
      if (const slice part = overlap_of(theirs, wanted); part.size != 0)
        visit(halving_tree::owner_of(*next, subtree), part);
    }
  }

 private:
  [[nodiscard]] slice slice_at(int index, rank_range subtree) const noexcept {
    const auto start_of = [&](int which) {
      const std::size_t count = call_.input.size() / element_size_;
      const auto share = static_cast<std::size_t>(which);
      const auto shares = static_cast<std::size_t>(subtree.size());
      return (count / shares * share + count % shares * share / shares) * element_size_;
    };
    return {start_of(index), start_of(index + 1) - start_of(index)};
  }

  const array_call& call_;
  int rank_;
  std::size_t element_size_;
  std::vector<rank_range, recycling_allocator<rank_range>> subtrees_;
  slice_memory<const std::byte> held_;
  slice_memory<std::byte> work_;
};

/// An inclusive scan over some ranks, of which this is one.
void add_inclusive_scan(const array_call& call, rank_range ranks, const std::byte* input) {
  schedule& streams = call.streams;
  const slice whole{0, call.output.size()};
  std::byte* const output = call.output.data();
  const auto [parent, left, right, subtree] = binary_tree::node_of(call.layout.rank(), ranks);

  // Of the subtree's ranks up to this one.
  const std::byte* sum = input;
  if (left >= 0) {
    streams.receive(left, to_combine, whole, {output, input});
    sum = output;
  }
  if (subtree.end != ranks.end) {
    std::byte* const total = right >= 0 ? call.scratch(whole.size) : nullptr;
    if (right >= 0) streams.receive(right, to_combine, whole, {total, sum, true});
    streams.send(parent, to_combine, whole, right >= 0 ? total : sum);
  }
  if (subtree.first != ranks.first) {
    if (sum != output) {
      streams.receive(parent, combined, whole, {output, sum});
    } else {
      std::byte* const prefix = call.scratch(whole.size);
      streams.receive(parent, combined, whole, {prefix});
      if (left >= 0) streams.send(left, combined, whole, prefix);
      streams.compute(whole, prefix, {output, sum});
    }
    sum = output;
  }
  if (right >= 0) streams.send(right, combined, whole, sum);
  streams.compute(whole, sum, {output});
}

}  // namespace

void add_allreduce(const array_call& call, const combiner& operation) {
  halving tree{call, operation};
  tree.work_in({call.output.data()});
  for (const rank_range subtree : std::views::reverse(tree.subtrees()))
    tree.merge(subtree, subtree);
  for (const rank_range subtree : tree.subtrees()) tree.unmerge(subtree, true, true);
  call.streams.compute({0, call.output.size()}, tree.held().start, {call.output.data()});
}

void add_reduce(const array_call& call, const combiner& operation, int root) {
  halving tree{call, operation};
  const bool is_root = call.layout.rank() == root;
  if (is_root) tree.work_in({call.output.data()});
  // The last merge leaves all in the root's half, so that half need not fetch it again.
  for (const rank_range subtree : std::views::reverse(tree.subtrees()))
    tree.merge(subtree,
               subtree == tree.everyone() ? halving_tree::half_with(root, subtree) : subtree);
  for (const rank_range subtree : tree.subtrees()) {
    if (!subtree.contains(root) || subtree == tree.everyone()) continue;
    const bool is_with_root = halving_tree::half_with(root, subtree).contains(call.layout.rank());
    tree.unmerge(subtree, is_with_root, !is_with_root);
  }
  if (is_root)
    call.streams.compute({0, call.output.size()}, tree.held().start, {call.output.data()});
}

void add_reduce_scatter(const array_call& call, const combiner& operation,
                        const block_table& blocks) {
  halving tree{call, operation};
  const int rank = call.layout.rank();
  const slice wanted = blocks.of(rank);
  const slice reduced = tree.own_slice(tree.everyone());
  const slice_memory<std::byte> output{call.output.data(), wanted.at};
  for (const rank_range subtree : std::views::reverse(tree.subtrees())) {
    if (subtree == tree.everyone() && reduced == wanted) tree.work_in(output);
    tree.merge(subtree, subtree);
  }
  for (int other = 0; other < call.layout.size(); ++other)
    if (const slice part = overlap_of(blocks.of(other), reduced); other != rank && part.size != 0)
      call.streams.send(other, moved, part, tree.held().of(part));
  tree.for_owners(tree.everyone(), wanted, [&](int owner, slice part) {
    if (owner != rank) call.streams.receive(owner, moved, part, {output.of(part)});
  });
  if (const slice part = overlap_of(wanted, reduced); part.size != 0)
    call.streams.compute(part, tree.held().of(part), {output.of(part)});
}

void add_scan(const array_call& call, const combiner& operation, bool is_inclusive) {
  const int rank = call.layout.rank();
  const int size = call.layout.size();
  const slice whole{0, call.output.size()};
  call.streams.pipeline(&operation);
  if (is_inclusive) return add_inclusive_scan(call, {0, size}, call.input.data());
  // It is an inclusive scan of the arrays, once each has moved up by one rank.
  if (rank + 1 < size) call.streams.send(rank + 1, moved, whole, call.input.data());
  if (rank == 0) return call.streams.compute(whole, nullptr, {call.output.data()});
  call.streams.receive(rank - 1, moved, whole, {call.output.data()});
  add_inclusive_scan(call, {1, size}, call.output.data());
}

}  // namespace odeon::detail
