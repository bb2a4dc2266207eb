#pragma once

#include <cstdint>
#include <odeon/containers.hpp>
#include <odeon/odeon.hpp>
#include <string>
#include <vector>

#include "edge_list.hpp"

namespace components {

/// A vertex's place in its tree. A new one is a root.
struct node {
  [[nodiscard]] bool is_root() const noexcept { return difference == 0; }
  [[nodiscard]] vertex parent_of(vertex self) const noexcept { return self ^ difference; }

  /// The bits in which its parent's number differs from its own.
  vertex difference = 0;
};

ODEON_MESSAGE(node, "components.node")

/// Each tree is one component.
using forest = odeon::dist_map<vertex, node>;

/// Collective: joins the trees of each edge in rank 0's files. Gives rank 0 the number of edges.
odeon::task<std::uint64_t> add_edges(odeon::runtime& rt, forest& trees,
                                     std::vector<std::string> files);

/// Collective: makes each vertex a child of its root.
odeon::task<> flatten(odeon::runtime& rt, forest& trees);

}  // namespace components
