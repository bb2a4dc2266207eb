#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cg {

/// The number of a row or a column, from 0.
using index = std::uint32_t;

/// Consecutive rows of a sparse matrix, in compressed form. A row's columns ascend.
struct sparse_rows {
  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }

  void add(index column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }

  void end_row() { starts.push_back(columns.size()); }

  /// Lets a collective send it.
  template <class Inspector>
  friend auto inspect(Inspector& visit, sparse_rows& self) {
    return visit(self.order, self.starts, self.columns, self.values);
  }

  /// The rows of the whole matrix.
  index order = 0;
  /// Row `r` has the entries from `starts[r]` up to `starts[r + 1]`.
  std::vector<std::size_t> starts = std::vector<std::size_t>(1);
  std::vector<index> columns;
  std::vector<double> values;
};

/// One rank among several. Each owns an equal run of a matrix's rows, which may be empty.
struct share {
  [[nodiscard]] index first_row(index order) const {
    return static_cast<index>(std::int64_t{order} * rank / ranks);
  }
  [[nodiscard]] index end_row(index order) const { return share{rank + 1, ranks}.first_row(order); }

  int rank = 0;
  int ranks = 1;
};

/// The largest side whose cube can be an `index`.
inline constexpr index max_side = 1625;

/// A rank's rows of the seven-point Laplacian on a cube of `side` points each way, with zeros
/// around it.
sparse_rows laplacian(index side, share own = {});

/// A rank's rows of a whole matrix.
sparse_rows rows_of(const sparse_rows& whole, share own);

}  // namespace cg
