#pragma once

#include <istream>
#include <string>

namespace cg {

/// The text of a Matrix Market file in a form that CHOLMOD cannot misread: its header in the usual
/// letter case, and no comments. Throws an error that names the line if the file is not a square,
/// real matrix in coordinate format.
///
/// CHOLMOD's reader is lenient. It guesses the symmetry unless the first line starts with exactly
/// `%%MatrixMarket`, reads `4,5` as 4, rounds an index down, shifts all indices if one is 0, makes
/// up values for a pattern, and ignores entries past the count. Its errors name no line.
std::string screened(std::istream& file);

}  // namespace cg
