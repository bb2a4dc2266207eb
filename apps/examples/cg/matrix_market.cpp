#include "matrix_market.hpp"

#include <cholmod.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "screening.hpp"

namespace cg {
namespace {

/// Owns CHOLMOD's workspace.
class cholmod_session {
 public:
  cholmod_session() {
    cholmod_l_start(&common_);
    common_.print = 0;
  }
  cholmod_session(const cholmod_session&) = delete;
  cholmod_session& operator=(const cholmod_session&) = delete;
  ~cholmod_session() { cholmod_l_finish(&common_); }

  /// The matrix of a file's text, with both of its triangles, and with repeated entries added up.
  auto read(std::string& text) {
    const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
    const std::unique_ptr<std::FILE, decltype(close)> file{fmemopen(text.data(), text.size(), "r")};
    const auto stored = own(cholmod_l_read_sparse(file.get(), &common_));
    auto whole = own(cholmod_l_copy(stored.get(), 0, 1, &common_));
    check(cholmod_l_sort(whole.get(), &common_) != 0);
    return whole;
  }

 private:
  struct releaser {
    void operator()(cholmod_sparse* matrix) const { cholmod_l_free_sparse(&matrix, common); }
    cholmod_common* common;
  };

  void check(bool succeeded) const {
    if (succeeded) return;
    if (common_.status == CHOLMOD_OUT_OF_MEMORY) throw std::runtime_error{"out of memory"};
    throw std::runtime_error{fmt::format("CHOLMOD refuses it, with status {}", common_.status)};
  }

  std::unique_ptr<cholmod_sparse, releaser> own(cholmod_sparse* matrix) {
    check(matrix != nullptr);
    return {matrix, releaser{&common_}};
  }

  cholmod_common common_{};
};

/// CHOLMOD keeps columns, so this is the transpose. Zeros are left out, since a file may give one
/// without its mirror image.
sparse_rows transpose_of(const cholmod_sparse& matrix) {
  const auto* starts = static_cast<const SuiteSparse_long*>(matrix.p);
  const auto* places = static_cast<const SuiteSparse_long*>(matrix.i);
  const auto* values = static_cast<const double*>(matrix.x);
  sparse_rows rows;
  rows.order = static_cast<index>(matrix.ncol);
  for (index row = 0; row < rows.order; ++row) {
    for (auto at = starts[row]; at < starts[row + 1]; ++at)
      if (values[at] != 0) rows.add(static_cast<index>(places[at]), values[at]);
    rows.end_row();
  }
  return rows;
}

double entry_of(const sparse_rows& matrix, index row, index column) {
  const index* const columns = matrix.columns.data();
  const index* const end = columns + matrix.starts[row + 1];
  const index* const found = std::lower_bound(columns + matrix.starts[row], end, column);
  if (found == end || *found != column) return 0;
  return matrix.values[static_cast<std::size_t>(found - columns)];
}

void check_entries(const sparse_rows& transposed) {
  for (index row = 0; row < transposed.order; ++row) {
    for (std::size_t at = transposed.starts[row]; at < transposed.starts[row + 1]; ++at) {
      const index column = transposed.columns[at];
      const double mirrored = entry_of(transposed, column, row);
      if (mirrored == transposed.values[at]) continue;
      throw std::runtime_error{
          fmt::format("the matrix is not symmetric: entry ({0}, {1}) is {2}, and ({1}, {0}) is {3}",
                      row + 1, column + 1, mirrored, transposed.values[at])};
    }
    if (const double diagonal = entry_of(transposed, row, row); diagonal <= 0) {
      throw std::runtime_error{fmt::format(
          "the matrix is not positive definite: entry ({0}, {0}) is {1}", row + 1, diagonal)};
    }
  }
}

}  // namespace

sparse_rows read_matrix(const std::string& path) {
  std::ifstream file{path};
  // A folder opens, and fails only when it is read.
  if (file) file.peek();
  if (!file) throw std::system_error{errno, std::generic_category(), "cannot read " + path};
  try {
    std::string text = screened(file);
    cholmod_session cholmod;
    sparse_rows matrix = transpose_of(*cholmod.read(text));
    check_entries(matrix);
    return matrix;
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{path + ": " + failure.what()};
  }
}

void write_vector(const std::string& path, std::span<const double> values) {
  std::ofstream file{path};
  file << fmt::format("%%MatrixMarket matrix array real general\n{} 1\n{}\n", values.size(),
                      fmt::join(values, "\n"));
  file.close();
  if (!file) throw std::system_error{errno, std::generic_category(), "cannot write " + path};
}

}  // namespace cg
