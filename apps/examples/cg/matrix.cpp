#include "matrix.hpp"

namespace cg {

sparse_rows laplacian(index side, share own) {
  const index plane = side * side;
  sparse_rows rows;
  rows.order = plane * side;
  for (index row = own.first_row(rows.order); row < own.end_row(rows.order); ++row) {
    for (const index stride : {plane, side, index{1}})
      if (row / stride % side > 0) rows.add(row - stride, -1);
    rows.add(row, 6);
    for (const index stride : {index{1}, side, plane})
      if (row / stride % side < side - 1) rows.add(row + stride, -1);
    rows.end_row();
  }
  return rows;
}

sparse_rows rows_of(const sparse_rows& whole, share own) {
  sparse_rows rows;
  rows.order = whole.order;
  for (index row = own.first_row(rows.order); row < own.end_row(rows.order); ++row) {
    for (std::size_t at = whole.starts[row]; at < whole.starts[row + 1]; ++at)
      rows.add(whole.columns[at], whole.values[at]);
    rows.end_row();
  }
  return rows;
}

}  // namespace cg
