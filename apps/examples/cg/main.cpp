#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "matrix_market.hpp"
#include "solver.hpp"

namespace {

struct options {
  std::optional<std::string> file;
  cg::index side = 32;
  cg::limits limits;
  std::optional<std::string> output;
  bool checks = false;
};

options parse_options(CLI::App& cli, int argc, char** argv) {
  options chosen;
  CLI::Option* file = cli.add_option("FILE", chosen.file, "The matrix, in Matrix Market format");
  cli.add_option("--side", chosen.side, "Without a file: the Laplacian of a cube with this side")
      ->check(CLI::Range(cg::index{1}, cg::max_side))
      ->capture_default_str()
      ->excludes(file);
  cli.add_option("--tolerance", chosen.limits.tolerance, "Stop at this relative residual")
      ->capture_default_str();
  cli.add_option("--iterations", chosen.limits.iterations, "Fail after this many")
      ->check(CLI::Range(1, 1'000'000'000))
      ->capture_default_str();
  cli.add_option("--output", chosen.output, "Write x there, in Matrix Market format")
      ->type_name("FILE");
  cli.add_flag("--check", chosen.checks, "Solve it again on rank 0 alone, and compare");
  cli.parse(argc, argv);
  if (!(chosen.limits.tolerance >= 1e-16 && chosen.limits.tolerance < 1))
    throw CLI::ValidationError{"--tolerance", "it must be at least 1e-16, and less than 1"};
  return chosen;
}

/// Each rank generates its own rows. A file is read by rank 0, which keeps it in `whole`.
odeon::task<cg::sparse_rows> own_rows(odeon::runtime& rt, const options& chosen,
                                      cg::sparse_rows& whole) {
  if (!chosen.file) co_return cg::laplacian(chosen.side, {rt.rank(), rt.size()});
  std::vector<cg::sparse_rows> parts;
  if (rt.rank() == 0) {
    whole = cg::read_matrix(*chosen.file);
    for (int rank = 0; rank < rt.size(); ++rank)
      parts.push_back(cg::rows_of(whole, {rank, rt.size()}));
  }
  co_return co_await rt.world().scatter(std::move(parts), 0);
}

/// Gives rank 0 all of `x`.
odeon::task<std::vector<double>> gather(odeon::runtime& rt, const cg::solution& found,
                                        cg::index order) {
  std::vector<std::size_t> counts;
  for (cg::share each{0, rt.size()}; each.rank < each.ranks; ++each.rank)
    counts.push_back(each.end_row(order) - each.first_row(order));
  std::vector<double> all(rt.rank() == 0 ? order : 0);
  co_await rt.world().gatherv_into(found.values, all, counts, 0);
  co_return all;
}

void report(const cg::solution& found, cg::index order) {
  if (found.end == cg::ending::not_positive_definite) {
    throw std::runtime_error{fmt::format(
        "the matrix is not positive definite, or its values overflow, as iteration {} shows",
        found.iterations)};
  }
  if (found.end == cg::ending::out_of_iterations) {
    throw std::runtime_error{
        fmt::format("the residual is still {:.2e} after {} iterations: raise --iterations",
                    found.residual, found.iterations)};
  }
  fmt::print("rows {} iterations {} residual {:.2e}\n", order, found.iterations, found.residual);
}

/// Rounding makes the two solves differ, by more if the matrix is ill-conditioned. The square root
/// of the tolerance leaves room for that.
void check(std::span<const double> values, const cg::sparse_rows& whole, cg::limits limits) {
  const double distance = cg::distance(values, cg::solve_serially(whole, limits).values);
  if (!(distance <= std::sqrt(limits.tolerance)))
    throw std::runtime_error{fmt::format("x differs from a serial solve by {:.2e}", distance)};
  fmt::print("agrees with a serial solve within {:.2e}\n", distance);
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Solves A x = b by conjugate gradients, for a sparse, symmetric and positive definite A,\n"
      "and a b of all ones. On two processes: odeon run -n 2 odeon-cg matrix.mtx",
      "odeon-cg"};
  cli.set_version_flag("--version", "odeon-cg " ODEON_VERSION);
  options chosen;
  try {
    chosen = parse_options(cli, argc, argv);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  }

  cg::sparse_rows whole;
  cg::sparse_rows rows = co_await own_rows(rt, chosen, whole);
  const cg::index order = rows.order;
  cg::local_matrix matrix{std::exchange(rows, {}), {rt.rank(), rt.size()}};
  const auto neighbors = co_await cg::connect(rt.world(), matrix);
  const cg::solution found = co_await cg::solve(rt.world(), neighbors, matrix, chosen.limits);
  std::vector<double> values;
  if (chosen.checks || chosen.output) values = co_await gather(rt, found, order);
  if (rt.rank() != 0) co_return 0;

  report(found, order);
  if (chosen.checks && !chosen.file) whole = cg::laplacian(chosen.side);
  if (chosen.checks) check(values, whole, chosen.limits);
  if (chosen.output) cg::write_vector(*chosen.output, values);
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
