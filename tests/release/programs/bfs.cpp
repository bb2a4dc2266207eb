// Breadth-first search, level by level, over a graph whose vertices are dealt out to the ranks.
//
//   odeon run -n 3 ./bfs

#include <cstdint>
#include <iostream>
#include <odeon/odeon.hpp>
#include <utility>
#include <vector>

namespace {

using vertex = std::uint32_t;

constexpr vertex vertices = 20'000;
constexpr vertex root = 0;
constexpr int unseen = -1;

/// The ends of the one to three edges that leave a vertex.
std::vector<vertex> edges_of(vertex from) {
  std::vector<vertex> ends(1 + from % 3);
  std::uint64_t state = from;
  for (vertex& end : ends) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    end = static_cast<vertex>((state >> 33) % vertices);
  }
  return ends;
}

/// One rank's vertices. Vertex v is on rank v % ranks, at the index v / ranks.
struct part {
  part(vertex rank, vertex size) : ranks{size} {
    for (vertex v = rank; v < vertices; v += ranks) edges.push_back(edges_of(v));
    depths.assign(edges.size(), unseen);
  }

  vertex ranks;
  std::vector<std::vector<vertex>> edges;
  std::vector<int> depths;
  std::vector<vertex> next;  // the indexes that were first reached in this level
};

void visit(part& own, vertex v, int depth) {
  const vertex index = v / own.ranks;
  if (own.depths[index] != unseen) return;
  own.depths[index] = depth;
  own.next.push_back(index);
}

std::vector<int> serial_depths() {
  std::vector<int> depths(vertices, unseen);
  std::vector<vertex> queue{root};
  depths[root] = 0;
  for (std::size_t head = 0; head < queue.size(); ++head)
    for (const vertex end : edges_of(queue[head]))
      if (depths[end] == unseen) {
        depths[end] = depths[queue[head]] + 1;
        queue.push_back(end);
      }
  return depths;
}

odeon::task<int> app(odeon::runtime& rt) {
  const auto me = static_cast<vertex>(rt.rank());
  const auto ranks = static_cast<vertex>(rt.size());
  odeon::dist<part> graph{rt.world(), std::in_place, me, ranks};
  if (root % ranks == me) visit(*graph, root, 0);

  int levels = 0;
  std::size_t reached = 0;
  while (true) {
    // Take the frontier before the allreduce: after it, a faster rank's visits may already run.
    const std::vector<vertex> frontier = std::exchange(graph->next, {});
    const std::size_t width = co_await rt.world().allreduce(frontier.size(), std::plus<>{});
    if (width == 0) break;
    reached += width;
    ++levels;
    for (const vertex index : frontier)
      for (const vertex end : graph->edges[index])
        co_await rt.post<visit>(static_cast<int>(end % ranks), graph, end, levels);
    co_await rt.quiesce();
  }

  const std::vector<int> expected = serial_depths();
  long mine = 0;
  for (vertex v = me; v < vertices; v += ranks) mine += graph->depths[v / ranks] != expected[v];
  const long wrong = co_await rt.world().allreduce(mine, std::plus<>{});
  if (me == 0)
    std::cout << reached << " vertices in " << levels << " levels, " << wrong << " wrong\n";
  co_return wrong == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
