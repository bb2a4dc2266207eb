#include "local_matrix.hpp"

#include <algorithm>
#include <map>

namespace cg {
namespace {

/// The inverse of `share::first_row`.
int owner_of(index row, index order, int ranks) {
  return static_cast<int>(((std::int64_t{row} + 1) * ranks - 1) / order);
}

double row_times(const sparse_rows& matrix, std::size_t row, std::span<const double> vector) {
  double sum = 0;
  for (std::size_t at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at)
    sum += matrix.values[at] * vector[matrix.columns[at]];
  return sum;
}

}  // namespace

local_matrix::local_matrix(const sparse_rows& rows, share own) : diagonal_(rows.size()) {
  const index first = own.first_row(rows.order);
  const index end = own.end_row(rows.order);
  for (index row = 0; row < rows.size(); ++row) {
    for (std::size_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
      const index column = rows.columns[at];
      if (column == first + row) diagonal_[row] = rows.values[at];
      if (column >= first && column < end) {
        own_.add(column - first, rows.values[at]);
      } else {
        border_.add(column, rows.values[at]);
      }
    }
    own_.end_row();
    if (border_.columns.size() == border_.starts.back()) continue;
    border_.end_row();
    border_rows_.push_back(row);
  }

  std::vector<index> halo_columns = border_.columns;
  std::ranges::sort(halo_columns);
  halo_columns.erase(std::unique(halo_columns.begin(), halo_columns.end()), halo_columns.end());
  plan_exchange(halo_columns, rows.order, own.ranks);
  for (index& column : border_.columns)
    column =
        static_cast<index>(std::ranges::lower_bound(halo_columns, column) - halo_columns.begin());
}

void local_matrix::plan_exchange(const std::vector<index>& halo_columns, index order, int ranks) {
  for (std::size_t at = 0; at < halo_columns.size(); ++at) {
    const int owner = owner_of(halo_columns[at], order, ranks);
    if (received_.empty() || received_.back().rank != owner) received_.push_back({owner, at, 0});
    ++received_.back().count;
  }
  halo_.resize(halo_columns.size());

  std::map<int, std::vector<index>> wanted_by;
  for (std::size_t line = 0; line < border_.size(); ++line) {
    for (std::size_t at = border_.starts[line]; at < border_.starts[line + 1]; ++at) {
      std::vector<index>& wanted = wanted_by[owner_of(border_.columns[at], order, ranks)];
      if (wanted.empty() || wanted.back() != border_rows_[line])
        wanted.push_back(border_rows_[line]);
    }
  }
  for (const auto& [neighbor, wanted] : wanted_by) {
    sent_.push_back({neighbor, sent_rows_.size(), wanted.size()});
    sent_rows_.insert(sent_rows_.end(), wanted.begin(), wanted.end());
  }
  outgoing_.resize(sent_rows_.size());
}

void local_matrix::pack(std::span<const double> vector) {
  std::ranges::transform(sent_rows_, outgoing_.begin(), [=](index row) { return vector[row]; });
}

double local_matrix::multiply_own(std::span<const double> vector, std::span<double> product) const {
  double dot = 0;
  for (std::size_t row = 0; row < product.size(); ++row) {
    product[row] = row_times(own_, row, vector);
    dot += product[row] * vector[row];
  }
  return dot;
}

double local_matrix::multiply_halo(std::span<const double> vector,
                                   std::span<double> product) const {
  double dot = 0;
  for (std::size_t line = 0; const index row : border_rows_) {
    const double term = row_times(border_, line++, halo_);
    product[row] += term;
    dot += term * vector[row];
  }
  return dot;
}

}  // namespace cg
