#include "edge_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <odeon/fabric/in_quotes.hpp>
#include <span>
#include <stdexcept>

namespace components {
namespace {

bool is_blank(char letter) noexcept {
  return letter == ' ' || letter == '\t';
}

bool is_separator(char letter) noexcept {
  return is_blank(letter) || letter == ',' || letter == ';';
}

void skip_blanks(std::string_view& text) noexcept {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

/// Without its end, and without blanks at its start. A comment gives an empty one.
std::string_view take_line(std::string_view& lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  if (line.ends_with('\r')) line.remove_suffix(1);
  // What follows it would pass for a further column, or for the rest of a comment.
  if (line.find('\r') != std::string_view::npos)
    throw std::runtime_error{"a line ends in CR alone"};
  skip_blanks(line);
  return line.starts_with('#') || line.starts_with('%') ? "" : line;
}

/// Without quotes. It also takes the separator that follows.
std::string_view take_field(std::string_view& line) noexcept {
  std::string_view field{line.begin(), std::ranges::find_if(line, is_separator)};
  line.remove_prefix(field.size());
  skip_blanks(line);
  if (!line.empty() && is_separator(line.front())) line.remove_prefix(1);
  skip_blanks(line);
  const bool is_quoted = field.size() >= 2 && field.starts_with('"') && field.ends_with('"');
  return is_quoted ? field.substr(1, field.size() - 2) : field;
}

vertex take_vertex(std::string_view& line) {
  constexpr std::size_t longest_shown = 40;
  const std::string_view field = take_field(line);
  if (field.empty()) throw std::runtime_error{"an edge needs two vertices"};
  vertex number = 0;
  if (const auto [end, failure] = std::from_chars(field.begin(), field.end(), number);
      failure != std::errc{} || end != field.end())
    throw std::runtime_error{fmt::format("a vertex must be a whole number from 0 to {}, not {}",
                                         ~vertex{0},
                                         odeon::fabric::in_quotes(field.substr(0, longest_shown)))};
  return number;
}

/// As in `1,234;5,678`, which would pass for the edge from 1 to 234.
bool has_grouped_digits(std::string_view line) noexcept {
  const auto* const first = std::ranges::find_if(line, is_separator);
  if (line.end() - first < 5 || *first != ',' || is_blank(first[1])) return false;
  const auto* const second = std::find_if(first + 1, line.end(), is_separator);
  return second - first == 4 && second != line.end() && (*second == ';' || *second == '\t');
}

std::vector<std::string> lower_case_fields(std::string_view line) {
  std::vector<std::string> fields;
  while (!line.empty())
    for (char& letter : fields.emplace_back(take_field(line)))
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return fields;
}

/// As in `source,target`. Throws if the edge is in other columns.
bool are_names(std::span<const std::string> fields) {
  constexpr std::array ends{"source", "src", "from", "target", "dst", "to"};
  const auto is_name = [](const std::string& field) {
    return std::islower(static_cast<unsigned char>(field[0])) != 0;
  };
  if (fields.size() < 2 || !std::ranges::all_of(fields.first(2), is_name)) return false;
  if (std::ranges::find_first_of(fields.subspan(2), ends) != fields.end())
    throw std::runtime_error{"the two vertices of an edge must be the first two columns"};
  return true;
}

std::string on_line(std::uint64_t line, std::string_view reason) {
  return fmt::format("line {}: {}", line, reason);
}

}  // namespace

std::string edge_file::read_lines() {
  std::string piece = std::exchange(rest_, {});
  const std::size_t kept = piece.size();
  piece.resize(longest_line + 1);
  const std::span room{reinterpret_cast<unsigned char*>(piece.data()), piece.size()};
  piece.resize(kept + file_.read(room.subspan(kept)));
  if (piece.size() < room.size()) return piece;
  const std::size_t end = piece.rfind('\n');
  if (end == std::string::npos)
    file_.fail(on_line(next_line_, "it is longer than 64 KiB, or does not end in LF or CRLF"));
  rest_ = piece.substr(end + 1);
  piece.resize(end + 1);
  return piece;
}

void edge_file::skip_heading(std::string& piece) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::string_view banner = "%matrixmarket";
  std::string_view lines = piece;
  if (next_line_ == 1) {
    if (lines.starts_with(byte_order_mark)) lines.remove_prefix(byte_order_mark.size());
    const std::vector<std::string> start = lower_case_fields(lines.substr(0, 2 + banner.size()));
    starts_with_size_ = !start.empty() && start[0].ends_with(banner);
  }
  for (std::string_view rest = lines; !lines.empty(); lines = rest, ++next_line_) {
    const std::vector<std::string> fields = lower_case_fields(take_line(rest));
    if (fields.empty() || std::exchange(starts_with_size_, false)) continue;
    if (named_columns_ == 0 && are_names(fields)) {
      named_columns_ = fields.size();
      continue;
    }
    if (named_columns_ != 0 && fields.size() > named_columns_)
      throw std::runtime_error{"it has more columns than there are names above it"};
    is_in_heading_ = false;
    break;
  }
  piece.erase(0, piece.size() - lines.size());
}

std::string edge_file::next_piece() {
  std::string piece;
  while (piece.empty() && !(piece = read_lines()).empty()) {
    try {
      if (is_in_heading_) skip_heading(piece);
    } catch (const std::runtime_error& fault) {
      file_.fail(on_line(next_line_, fault.what()));
    }
  }
  first_line_ = next_line_;
  next_line_ += static_cast<std::uint64_t>(std::ranges::count(piece, '\n'));
  return piece;
}

std::vector<edge> parse_edges(std::string_view piece, std::uint64_t first_line) {
  std::vector<edge> edges;
  for (std::uint64_t number = first_line; !piece.empty(); ++number) {
    try {
      std::string_view line = take_line(piece);
      if (line.empty()) continue;
      if (has_grouped_digits(line))
        throw std::runtime_error{"a number has a comma in it, or the line mixes separators"};
      const vertex from = take_vertex(line);
      edges.emplace_back(from, take_vertex(line));
    } catch (const std::runtime_error& fault) {
      throw std::runtime_error{on_line(number, fault.what())};
    }
  }
  return edges;
}

}  // namespace components
