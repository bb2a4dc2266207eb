#include <fmt/format.h>
#include <fmt/os.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <unordered_map>

#include "forest.hpp"

namespace components {
namespace {

struct options {
  std::vector<std::string> files;
  std::optional<std::string> output;
  bool checks = false;
};

struct label {
  auto operator<=>(const label&) const = default;

  vertex of;
  vertex component;
};

/// Gives rank 0 every vertex in order, with the lowest of its component.
odeon::task<std::vector<label>> gather_labels(odeon::runtime& rt, forest& trees) {
  std::vector<label> own;
  const auto note = [&](vertex self, node place) { own.push_back({self, place.parent_of(self)}); };
  co_await trees.for_each(note);
  const std::vector<std::size_t> counts = co_await rt.world().gather(own.size(), 0);
  std::vector<label> all(std::reduce(counts.begin(), counts.end()));
  co_await rt.world().gatherv_into(own, all, counts, 0);
  std::ranges::sort(all);
  std::unordered_map<vertex, vertex> lowest;
  for (label& each : all)
    each.component = lowest.try_emplace(each.component, each.of).first->second;
  co_return all;
}

/// By union and find, on this rank alone.
std::vector<label> label_serially(const std::vector<std::string>& files) {
  std::unordered_map<vertex, vertex> parents;
  const auto root_of = [&](vertex at) {
    for (vertex* parent = &parents.try_emplace(at, at).first->second; *parent != at;
         parent = &parents[at])
      at = *parent = parents[*parent];
    return at;
  };
  for (const std::string& path : files) {
    edge_file file{path};
    for (std::string piece = file.next_piece(); !piece.empty(); piece = file.next_piece()) {
      for (const auto& [from, to] : parse_edges(piece, file.first_line())) {
        const auto [lower, higher] = std::minmax({root_of(from), root_of(to)});
        parents[higher] = lower;
      }
    }
  }
  std::vector<label> all;
  all.reserve(parents.size());
  for (const auto& [self, parent] : parents) all.push_back({self, root_of(self)});
  std::ranges::sort(all);
  return all;
}

odeon::task<> report(odeon::runtime& rt, forest& trees, std::uint64_t edges) {
  const odeon::dist_map<vertex, std::uint64_t> sizes{rt};
  const auto count = [&](vertex self, node place) {
    return sizes.update(place.parent_of(self), [](std::uint64_t& size) { ++size; });
  };
  co_await trees.for_each(count);
  co_await rt.quiesce();
  std::uint64_t largest = 0;
  const auto compare = [&](vertex, std::uint64_t size) { largest = std::max(largest, size); };
  co_await sizes.for_each(compare);
  largest = co_await rt.world().allreduce(largest, odeon::ops::max);
  const std::size_t vertices = co_await trees.size();
  const std::size_t found = co_await sizes.size();
  if (rt.rank() == 0)
    fmt::print("vertices {} edges {} components {} largest {}\n", vertices, edges, found, largest);
}

options parse_options(CLI::App& cli, int argc, char** argv) {
  options chosen;
  cli.add_option("FILE", chosen.files, "Edge lists, plain or gzip")->required();
  cli.add_option("--output", chosen.output, "Write each vertex there, with its component's lowest")
      ->type_name("FILE");
  cli.add_flag("--check", chosen.checks, "Find them again on rank 0 alone, and compare");
  cli.parse(argc, argv);
  if (chosen.checks && std::ranges::any_of(chosen.files, input::is_stream))
    throw CLI::ValidationError{"--check", "it reads each file twice, so none may be a pipe"};
  return chosen;
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Finds the connected components of a graph. On two processes:\n"
      "odeon run -n 2 odeon-components edges.txt.gz",
      "odeon-components"};
  cli.set_version_flag("--version", "odeon-components " ODEON_VERSION);
  options chosen;
  try {
    chosen = parse_options(cli, argc, argv);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  }

  forest trees{rt};
  const std::uint64_t edges = co_await add_edges(rt, trees, chosen.files);
  co_await flatten(rt, trees);
  co_await report(rt, trees, edges);
  std::vector<label> labels;
  if (chosen.checks || chosen.output) labels = co_await gather_labels(rt, trees);
  if (rt.rank() != 0) co_return 0;

  if (chosen.checks) {
    if (labels != label_serially(chosen.files))
      throw std::runtime_error{"the components differ from those of a serial search"};
    fmt::print("agrees with a serial search\n");
  }
  if (chosen.output) {
    fmt::ostream out = fmt::output_file(*chosen.output);
    for (const label& each : labels) out.print("{}\t{}\n", each.of, each.component);
    out.close();
  }
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace
}  // namespace components

int main(int argc, char** argv) {
  return odeon::run(argc, argv,
                    [=](odeon::runtime& rt) { return components::app(rt, argc, argv); });
}
