#include <algorithm>
#include <array>

#include "collectives/algorithms.hpp"
#include "collectives/trees.hpp"

namespace odeon::detail {
namespace {

/// A binary tree over `size` places that starts at `top`, in which that has one child.
struct hanging_tree {
  hanging_tree(int place, int top, int size) noexcept {
    const auto real = [&](int turned) { return turned < 0 ? -1 : (turned + top) % size; };
    const rank_range rest{1, size};
    if (place == top) {
      children = {real(binary_tree::root_of(rest)), -1};
      return;
    }
    const binary_tree::node here = binary_tree::node_of((place - top + size) % size, rest);
    parent = real(std::max(here.parent, 0));
    children = {real(here.left), real(here.right)};
  }

  /// -1 stands for a place that is not there.
  int parent = -1;
  std::array<int, 2> children{};
};

}  // namespace

block_table::block_table(std::span<const std::size_t> counts, std::size_t element_size) {
  starts_.reserve(counts.size() + 1);
  starts_.push_back(0);
  for (const std::size_t count : counts) starts_.push_back(starts_.back() + count * element_size);
}

void add_broadcast(const array_call& call, int root) {
  const plan& layout = call.layout;
  const schedule::slice whole{0, std::max(call.input.size(), call.output.size())};
  const std::byte* const data = layout.rank() == root ? call.input.data() : call.output.data();
  const auto add_tree = [&](const hanging_tree& tree, const auto& rank_at) {
    if (tree.parent >= 0)
      call.streams.receive(rank_at(tree.parent), 0, whole, {call.output.data()});
    for (const int child : tree.children)
      if (child >= 0) call.streams.send(rank_at(child), 0, whole, data);
  };
  const auto speaker_of = [&](int group) {
    return layout.members_of(group).contains(root) ? root : layout.members_of(group).first;
  };
  const int group = layout.group_of(layout.rank());
  const rank_range host = layout.members_of(group);
  call.streams.pipeline();
  if (layout.rank() == speaker_of(group))
    add_tree({group, layout.group_of(root), layout.groups()}, speaker_of);
  add_tree({layout.rank() - host.first, speaker_of(group) - host.first, host.size()},
           [&](int place) { return host.first + place; });
}

void add_allgather(const array_call& call, const block_table& blocks) {
  // With blocks this long, the steps of a ring take less time than its bytes.
  constexpr std::size_t shortest_ring_block = std::size_t{32} << 10;
  const int rank = call.layout.rank();
  const int size = call.layout.size();
  const std::size_t total = call.output.size();
  const schedule::slice own = blocks.of(rank);
  // Calls `visit(stream, slice, memory)` for that many blocks from `first`, which may wrap round.
  // Slices count from this rank's own block, so that they lie in the order in which they come.
  const auto for_blocks = [&](int first, int count, const auto& visit) {
    std::uint32_t stream = 0;
    for (rank_range ranks : {rank_range{first, first + 1}, rank_range{first + 1, first + count}}) {
      for (const int turn : {0, size}) {
        const rank_range piece{std::clamp(ranks.first - turn, 0, size),
                               std::clamp(ranks.end - turn, 0, size)};
        const schedule::slice part = blocks.of(piece);
        if (part.size != 0)
          visit(stream,
                schedule::slice{part.at + (piece.first < rank ? total : 0) - own.at, part.size},
                piece.first == rank ? nullptr : call.output.data() + part.at);
        ++stream;
      }
    }
  };
  const bool is_ring = total / static_cast<std::size_t>(size) >= shortest_ring_block;
  call.streams.pipeline();
  if (is_ring) call.streams.form_ring();
  for (int distance = 1; distance < size; distance = is_ring ? size : 2 * distance) {
    const int count = is_ring ? size - 1 : std::min(distance, size - distance);
    const int source = (rank + distance) % size;
    for_blocks(source, count, [&](std::uint32_t stream, schedule::slice part, std::byte* memory) {
      call.streams.receive(source, stream, part, {memory});
    });
    for_blocks(rank, count, [&](std::uint32_t stream, schedule::slice part, std::byte* memory) {
      call.streams.send((rank - distance + size) % size, stream, part,
                        memory != nullptr ? memory : call.input.data());
    });
  }
  call.streams.compute({0, own.size}, call.input.data(), {call.output.data() + own.at});
}

}  // namespace odeon::detail
