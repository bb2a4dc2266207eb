#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "matrix.hpp"

namespace cg {

/// The values of a vector that go to one neighbour, or come from it.
struct halo_block {
  int rank;
  std::size_t offset;
  std::size_t count;
};

/// A rank's rows of a symmetric matrix, arranged for products with a vector of which it has the
/// same rows. The *halo* is the other ranks' values that these rows need.
///
/// The matrix is symmetric, so a neighbour needs exactly the rows that have a column among its
/// own. That is why a rank can tell what to send without asking.
class local_matrix {
 public:
  local_matrix(const sparse_rows& rows, share own);

  [[nodiscard]] std::span<const halo_block> sent() const { return sent_; }
  [[nodiscard]] std::span<const halo_block> received() const { return received_; }
  [[nodiscard]] std::span<const double> outgoing() const { return outgoing_; }
  [[nodiscard]] std::span<double> halo() { return halo_; }
  [[nodiscard]] std::span<const double> diagonal() const { return diagonal_; }

  /// Copies the values that the neighbours need into `outgoing`.
  void pack(std::span<const double> vector);
  /// Sets `product` from the rank's own columns, which needs no halo. Returns its dot product with
  /// `vector`.
  double multiply_own(std::span<const double> vector, std::span<double> product) const;
  /// Adds the halo's columns to `product`, and returns what that adds to the dot product.
  double multiply_halo(std::span<const double> vector, std::span<double> product) const;

 private:
  void plan_exchange(const std::vector<index>& halo_columns, index order, int ranks);

  /// Its columns count from the rank's first row.
  sparse_rows own_;
  /// The entries of `border_rows_` in other ranks' columns, which count within the halo.
  sparse_rows border_;
  std::vector<index> border_rows_;
  std::vector<double> diagonal_;
  std::vector<halo_block> sent_;
  std::vector<halo_block> received_;
  /// The row of each value in `outgoing_`.
  std::vector<index> sent_rows_;
  std::vector<double> outgoing_;
  std::vector<double> halo_;
};

}  // namespace cg
