#include "iteration.hpp"

#include <cmath>
#include <utility>

namespace cg {

iteration::iteration(local_matrix& matrix, limits chosen)
    : matrix_{matrix},
      limits_{chosen},
      residual_(matrix.diagonal().size(), 1.0),
      direction_(residual_.size()),
      product_(residual_.size()) {
  found_.values.resize(residual_.size());
  inverse_diagonal_.reserve(residual_.size());
  for (const double entry : matrix.diagonal()) inverse_diagonal_.push_back(1 / entry);
}

std::span<double> iteration::begin() {
  squares_ = {static_cast<double>(residual_.size()), 0};
  for (const double weight : inverse_diagonal_) squares_[1] += weight;
  return squares_;
}

bool iteration::next_direction() {
  const auto [plain, weighted] = squares_;
  const bool is_first = found_.iterations == 0;
  if (is_first) right_side_square_ = plain;
  const bool is_near = std::sqrt(plain / right_side_square_) <= limits_.tolerance;
  if (found_.end == ending::converged && !is_near && found_.iterations >= limits_.iterations)
    found_.end = ending::out_of_iterations;
  const bool goes_on = found_.end == ending::converged && !is_near;
  if (goes_on) {
    const double kept = is_first ? 0 : weighted / weighted_before_;
    for (std::size_t row = 0; row < direction_.size(); ++row)
      direction_[row] = inverse_diagonal_[row] * residual_[row] + kept * direction_[row];
    weighted_before_ = weighted;
  } else {
    direction_ = found_.values;
  }
  matrix_.pack(direction_);
  return goes_on;
}

void iteration::multiply_own() {
  curvature_ = matrix_.multiply_own(direction_, product_);
}

std::span<double> iteration::multiply_halo() {
  curvature_ += matrix_.multiply_halo(direction_, product_);
  return {&curvature_, 1};
}

std::span<double> iteration::step() {
  ++found_.iterations;
  if (!std::isfinite(curvature_) || curvature_ <= 0) {
    found_.end = ending::not_positive_definite;
    return {};
  }
  const double length = weighted_before_ / curvature_;
  double plain = 0;
  double weighted = 0;
  for (std::size_t row = 0; row < residual_.size(); ++row) {
    found_.values[row] += length * direction_[row];
    const double left = residual_[row] -= length * product_[row];
    plain += left * left;
    weighted += left * left * inverse_diagonal_[row];
  }
  squares_ = {plain, weighted};
  return squares_;
}

std::span<double> iteration::measure_residual() {
  multiply_halo();
  squares_[0] = 0;
  for (const double value : product_) squares_[0] += (1 - value) * (1 - value);
  return std::span{squares_}.first(1);
}

solution iteration::finish() {
  found_.residual = std::sqrt(squares_[0] / right_side_square_);
  return std::move(found_);
}

solution solve_serially(const sparse_rows& whole, limits chosen) {
  local_matrix matrix{whole, {}};
  iteration state{matrix, chosen};
  state.begin();
  while (state.next_direction()) {
    state.multiply_own();
    state.step();
  }
  state.multiply_own();
  state.measure_residual();
  return state.finish();
}

double distance(std::span<const double> values, std::span<const double> reference) {
  double difference = 0;
  double whole = 0;
  for (std::size_t row = 0; row < reference.size(); ++row) {
    difference = std::hypot(difference, values[row] - reference[row]);
    whole = std::hypot(whole, reference[row]);
  }
  return difference / whole;
}

}  // namespace cg
