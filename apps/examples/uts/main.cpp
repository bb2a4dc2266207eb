#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <system_error>

#include "search.hpp"

namespace {

uts::tree parse_tree(CLI::App& cli, int argc, char** argv) {
  uts::tree shape;
  int kind = 1;
  int profile = 3;
  std::int64_t seed = 0;
  cli.option_defaults()->always_capture_default();
  cli.add_option("-t", kind, "0 for a binomial tree, 1 for a geometric one")
      ->check(CLI::Range(0, 1));
  cli.add_option("-b", shape.branching, "Children of a binomial root; else of any node, on average")
      ->check(CLI::Range(0.0, 1e6));
  cli.add_option("-r", seed, "The root's seed")->check(CLI::Range(0LL, 0xffff'ffffLL));
  cli.add_option("-q", shape.chance, "Binomial: the chance that a node has children")
      ->check(CLI::Range(0.0, 1.0));
  cli.add_option("-m", shape.many, "Binomial: how many it then has")->check(CLI::Range(0, 1000));
  cli.add_option("-a", profile, "Geometric: 3, for the same branching at every depth")
      ->check(CLI::IsMember({3}));
  cli.add_option("-d", shape.depth, "Geometric: the greatest depth")
      ->check(CLI::Range(0, 1'000'000));
  cli.parse(argc, argv);
  // No comparison refuses these.
  if (std::isnan(shape.branching)) throw CLI::ValidationError{"-b", "it is not a number"};
  if (std::isnan(shape.chance)) throw CLI::ValidationError{"-q", "it is not a number"};
  shape.is_geometric = kind == 1;
  shape.seed = static_cast<std::uint32_t>(seed);
  return shape;
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Counts a tree of the Unbalanced Tree Search benchmark.\n"
      "The tree T1 on two processes: odeon run -n 2 odeon-uts -t 1 -a 3 -d 10 -b 4 -r 19",
      "odeon-uts"};
  cli.set_version_flag("--version", "odeon-uts " ODEON_VERSION);
  uts::tree shape;
  try {
    shape = parse_tree(cli, argc, argv);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  }
  const uts::census found = co_await uts::search(rt, shape);
  if (rt.rank() != 0) co_return 0;
  fmt::print("nodes {} depth {} leaves {}\n", found.nodes, found.depth, found.leaves);
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
