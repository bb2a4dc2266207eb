#pragma once

#include <span>
#include <string>

#include "matrix.hpp"

namespace cg {

/// Reads a real symmetric matrix with a positive diagonal from a Matrix Market file in coordinate
/// format. For any other file, it throws an error that names the file and the cause.
sparse_rows read_matrix(const std::string& path);

/// Writes a Matrix Market array of one column, with all the digits of each value.
void write_vector(const std::string& path, std::span<const double> values);

}  // namespace cg
