#include "forest.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <variant>

namespace components {
namespace {

/// A parent always comes before its child in this order. It is as good as random, since in the
/// order of their numbers the vertices of a mesh would form long chains.
bool comes_before(vertex one, vertex other) noexcept {
  const auto scramble = [](vertex number) {
    constexpr vertex odd = 0x9e37'79b9'7f4a'7c15;
    number *= odd;
    return (number ^ number >> 32) * odd;
  };
  return scramble(one) < scramble(other);
}

odeon::future<> join(const forest& trees, vertex one, vertex other);

/// Rem's method: a vertex keeps the earlier of two parents, and those two are joined next.
void hook(vertex self, node& place, forest& trees, vertex earlier) {
  const vertex parent = place.parent_of(self);
  place.difference = self ^ std::min(parent, earlier, comes_before);
  // A root's new parent may have no entry yet, which joining it with itself makes.
  if (parent != earlier) static_cast<void>(join(trees, parent == self ? earlier : parent, earlier));
}

odeon::future<> join(const forest& trees, vertex one, vertex other) {
  if (comes_before(one, other)) std::swap(one, other);
  return trees.update<hook>(one, trees, other);
}

/// The number of edges, or what is wrong with them.
using piece_outcome = std::variant<std::uint64_t, std::string>;

odeon::task<piece_outcome> add_piece(forest* trees, std::string piece, std::uint64_t first_line) {
  std::vector<edge> edges;
  try {
    edges = parse_edges(piece, first_line);
  } catch (const std::runtime_error& fault) {
    co_return fault.what();
  }
  for (const auto& [from, to] : edges) co_await join(*trees, from, to);
  co_return edges.size();
}

/// Deals a file's pieces to the ranks in turn.
odeon::task<std::uint64_t> deal(odeon::runtime& rt, odeon::dist<forest*>& trees, std::string path) {
  const std::size_t most_unanswered = 4 * static_cast<std::size_t>(rt.size());
  edge_file file{path};
  std::deque<odeon::future<piece_outcome>> unanswered;
  std::uint64_t edges = 0;
  for (int rank = 0;; rank = (rank + 1) % rt.size()) {
    std::string piece = file.next_piece();
    const bool is_over = piece.empty();
    if (!is_over)
      unanswered.push_back(rt.rpc<add_piece>(rank, trees, std::move(piece), file.first_line()));
    for (; unanswered.size() > (is_over ? 0 : most_unanswered); unanswered.pop_front()) {
      const piece_outcome outcome = co_await unanswered.front();
      if (const auto* fault = std::get_if<std::string>(&outcome))
        throw std::runtime_error{path + ": " + *fault};
      edges += std::get<std::uint64_t>(outcome);
    }
    if (is_over) co_return edges;
  }
}

}  // namespace

odeon::task<std::uint64_t> add_edges(odeon::runtime& rt, forest& trees,
                                     std::vector<std::string> files) {
  odeon::dist<forest*> reached{rt.world(), &trees};
  std::uint64_t edges = 0;
  if (rt.rank() == 0)
    for (const std::string& path : files) edges += co_await deal(rt, reached, path);
  co_await rt.quiesce();
  co_return edges;
}

odeon::task<> flatten(odeon::runtime& rt, forest& trees) {
  // Nothing is inserted any more, so the entries stay where they are.
  std::vector<std::pair<vertex, node*>> climbing;
  const auto note = [&](vertex self, node& place) {
    if (!place.is_root()) climbing.emplace_back(self, &place);
  };
  co_await trees.for_each(note);
  // Each takes its parent's parent, which halves the depth with each round.
  while (co_await rt.world().allreduce(!climbing.empty(), odeon::ops::logical_or)) {
    std::vector<vertex> parents;
    parents.reserve(climbing.size());
    for (const auto& [self, place] : climbing) parents.push_back(place->parent_of(self));
    const std::vector<std::optional<node>> found = co_await trees.find(std::move(parents));
    std::size_t kept = 0;
    for (std::size_t index = 0; index < found.size(); ++index) {
      const node& parent = found[index].value();
      climbing[index].second->difference ^= parent.difference;
      if (!parent.is_root()) climbing[kept++] = climbing[index];
    }
    climbing.resize(kept);
  }
}

}  // namespace components
