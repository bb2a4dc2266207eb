#include "screening.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "matrix.hpp"

namespace cg {
namespace {

/// Gives a file's lines as words in lower case, and puts the line's number before an error.
class line_reader {
 public:
  explicit line_reader(std::istream& file) : file_{file} {}

  /// Moves to the next line that is not blank. Returns false at the end of the file.
  bool next() {
    constexpr std::string_view spaces = " \t\r";
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    for (words.clear(); words.empty() && std::getline(file_, line_);) {
      if (++number_ == 1 && line_.starts_with(byte_order_mark)) line_.erase(0, 3);
      for (char& each : line_)
        each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
      for (auto at = line_.find_first_not_of(spaces); at != std::string::npos;) {
        const auto end = line_.find_first_of(spaces, at);
        words.push_back(std::string_view{line_}.substr(at, end - at));
        at = line_.find_first_not_of(spaces, end);
      }
    }
    if (file_.bad()) throw std::runtime_error{"reading it failed"};
    return !words.empty();
  }

  /// As `next`, and skips comments too.
  bool next_data() {
    while (next())
      if (!words[0].starts_with('%')) return true;
    return false;
  }

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> cause, Values&&... values) const {
    throw std::runtime_error{
        fmt::format("line {}: {}", number_, fmt::format(cause, std::forward<Values>(values)...))};
  }

  void expect_three_words(std::string_view what) const {
    if (words.size() != 3)
      refuse("expected three words, which are {}, but found {}", what, words.size());
  }

  [[nodiscard]] std::uint64_t whole_number(std::size_t place, std::string_view what,
                                           std::uint64_t most) const {
    std::uint64_t value = 0;
    if (!parse(words[place], value) || value < 1 || value > most)
      refuse("{} must be a whole number from 1 to {}, not \"{:.40}\"", what, most, words[place]);
    return value;
  }

  [[nodiscard]] double real_number(std::size_t place) const {
    double value = 0;
    if (!parse(words[place], value) || !std::isfinite(value))
      refuse("the value must be a finite number such as -1.5e3, not \"{:.40}\"", words[place]);
    return value;
  }

  std::vector<std::string_view> words;

 private:
  static bool parse(std::string_view word, auto& value) {
    if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
    const char* const end = word.data() + word.size();
    const auto [stop, problem] = std::from_chars(word.data(), end, value);
    return problem == std::errc{} && stop == end;
  }

  std::istream& file_;
  std::string line_;
  std::uint64_t number_ = 0;
};

/// Returns whether the file gives only one triangle.
bool read_header(line_reader& lines) {
  if (!lines.next()) throw std::runtime_error{"the file is empty"};
  const std::vector<std::string_view>& words = lines.words;
  if (words[0].starts_with("\x1f\x8b")) throw std::runtime_error{"it is gzip: unpack it first"};
  if (words.size() != 5 || words[0] != "%%matrixmarket" || words[1] != "matrix")
    lines.refuse("expected a header such as \"%%MatrixMarket matrix coordinate real symmetric\"");
  if (words[2] != "coordinate")
    lines.refuse("the format must be coordinate, not \"{:.40}\"", words[2]);
  if (words[3] != "real" && words[3] != "integer")
    lines.refuse("the values must be real or integer, not \"{:.40}\"", words[3]);
  if (words[4] != "symmetric" && words[4] != "general")
    lines.refuse("the symmetry must be symmetric or general, not \"{:.40}\"", words[4]);
  return words[4] == "symmetric";
}

}  // namespace

std::string screened(std::istream& file) {
  line_reader lines{file};
  const bool is_triangle = read_header(lines);
  if (!lines.next_data()) throw std::runtime_error{"the file ends before the matrix's size"};
  lines.expect_three_words("the rows, the columns and the entries");
  constexpr std::uint64_t max_order = std::numeric_limits<index>::max();
  const std::uint64_t order = lines.whole_number(0, "the number of rows", max_order);
  const std::uint64_t columns = lines.whole_number(1, "the number of columns", max_order);
  const std::uint64_t entries = lines.whole_number(2, "the number of entries", max_order << 8);
  if (columns != order) lines.refuse("the matrix is {} by {}, and must be square", order, columns);
  if (entries < order)
    lines.refuse("{} entries cannot fill the diagonal of {} rows", entries, order);

  std::string text = fmt::format("%%MatrixMarket matrix coordinate real {}\n{} {} {}\n",
                                 is_triangle ? "symmetric" : "general", order, order, entries);
  bool has_upper = false;
  bool has_lower = false;
  for (std::uint64_t found = 0; found < entries; ++found) {
    if (!lines.next_data()) {
      throw std::runtime_error{
          fmt::format("the file ends after {} of its {} entries", found, entries)};
    }
    lines.expect_three_words("a row, a column and a value");
    const std::uint64_t row = lines.whole_number(0, "the row", order);
    const std::uint64_t column = lines.whole_number(1, "the column", order);
    has_upper = has_upper || row < column;
    has_lower = has_lower || row > column;
    if (is_triangle && has_upper && has_lower)
      lines.refuse("a symmetric file gives one triangle, but this has both: call it general");
    fmt::format_to(std::back_inserter(text), "{} {} {}\n", row, column, lines.real_number(2));
  }
  if (lines.next_data()) lines.refuse("the file has more than the {} entries it declares", entries);
  return text;
}

}  // namespace cg
