#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "input_file.hpp"

namespace components {

using vertex = std::uint64_t;
using edge = std::pair<vertex, vertex>;

/// Cuts an edge list into pieces of whole lines, which any rank can parse.
class edge_file {
 public:
  static constexpr std::size_t longest_line = std::size_t{64} << 10;

  explicit edge_file(std::string path) : file_{std::move(path)} {}

  /// Empty at the end. It leaves out what stands before the first edge.
  [[nodiscard]] std::string next_piece();
  /// The number of that piece's first line, from 1.
  [[nodiscard]] std::uint64_t first_line() const noexcept { return first_line_; }

 private:
  [[nodiscard]] std::string read_lines();
  void skip_heading(std::string& piece);

  input::input_file file_;
  /// The start of a line that the last piece did not hold whole.
  std::string rest_;
  std::uint64_t first_line_ = 1;
  std::uint64_t next_line_ = 1;
  bool is_in_heading_ = true;
  /// As a Matrix Market file does.
  bool starts_with_size_ = false;
  std::size_t named_columns_ = 0;
};

/// Throws the `std::runtime_error` "line N: REASON".
std::vector<edge> parse_edges(std::string_view piece, std::uint64_t first_line);

}  // namespace components
