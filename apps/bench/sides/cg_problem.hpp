#pragma once

#include <span>
#include <string>

#include "iteration.hpp"
#include "side.hpp"

namespace bench {

/// The system that both sides of the row `cg` solve, again and again.
class cg_problem {
 public:
  /// The cube's side is the word in `arguments`, if there is one.
  cg_problem(std::span<const std::string> arguments, cg::share own)
      : side_{arguments.empty() ? 32 : static_cast<cg::index>(std::stoul(arguments[0]))},
        own_{own},
        matrix_{cg::laplacian(side_, own), own} {}

  [[nodiscard]] cg::local_matrix& matrix() { return matrix_; }

  /// Checks a rank's rows against a serial solve. Rank 0 prints the time of an iteration.
  void finish(const cg::solution& found, const stopwatch& solves) const {
    const cg::sparse_rows whole = cg::laplacian(side_);
    const cg::solution serial = cg::solve_serially(whole, {});
    const auto own_rows =
        std::span{serial.values}.subspan(own_.first_row(whole.order), found.values.size());
    verify(found.end == cg::ending::converged && cg::distance(found.values, own_rows) < 1e-7,
           "it agrees with a serial solve");
    if (own_.rank == 0)
      print_figure(1e6 * solves.seconds() / static_cast<double>(found.iterations), "us");
  }

 private:
  cg::index side_;
  cg::share own_;
  cg::local_matrix matrix_;
};

}  // namespace bench
