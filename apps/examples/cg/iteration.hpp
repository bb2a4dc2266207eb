#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "local_matrix.hpp"

namespace cg {

struct limits {
  /// Of the residual's length, relative to the right side's.
  double tolerance = 1e-8;
  std::int64_t iterations = 10'000;
};

enum class ending { converged, out_of_iterations, not_positive_definite };

struct solution {
  ending end = ending::converged;
  std::int64_t iterations = 0;
  /// The length of `b - A x` over that of `b`, computed afresh from `x`.
  double residual = 0;
  /// This rank's rows of `x`.
  std::vector<double> values;
};

/// One rank's arithmetic in conjugate gradients for `A x = b`, where `b` is all ones and the
/// preconditioner is A's diagonal. It sends nothing itself. Its caller exchanges the matrix's halo,
/// and replaces each span of sums that a call returns by their totals over all ranks:
///
///     total(begin());
///     while (next_direction()) {
///       multiply_own(), during the exchange;
///       total(multiply_halo());
///       total(step());
///     }
///     multiply_own(), during the exchange;
///     total(measure_residual());
///     finish();
class iteration {
 public:
  /// It borrows the matrix.
  iteration(local_matrix& matrix, limits chosen);

  std::span<double> begin();
  /// Packs the vector to multiply next: a search direction, or `x` once it returns false.
  bool next_direction();
  void multiply_own();
  std::span<double> multiply_halo();
  std::span<double> step();
  std::span<double> measure_residual();
  solution finish();

 private:
  local_matrix& matrix_;
  limits limits_;
  solution found_;
  std::vector<double> inverse_diagonal_;
  std::vector<double> residual_;
  std::vector<double> direction_;
  std::vector<double> product_;
  /// The residual's dot products with itself: plain, and through the preconditioner.
  std::array<double, 2> squares_{};
  /// The second of those in the iteration before.
  double weighted_before_ = 0;
  double right_side_square_ = 0;
  /// The direction's dot product with its product.
  double curvature_ = 0;
};

/// The same iteration on a whole matrix, with no other rank.
solution solve_serially(const sparse_rows& whole, limits chosen);

/// The length of the difference, relative to that of `reference`.
double distance(std::span<const double> values, std::span<const double> reference);

}  // namespace cg
