#include "checkpoint/stored_fields.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include "odeon/fabric/in_quotes.hpp"

namespace odeon::io::detail {
namespace {

using odeon::detail::member_listing;

std::vector<field> fields_in(const std::string& text) {
  std::vector<field> fields;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t depth = line.find_first_not_of(' ');
    const std::size_t colon = line.find(": ");
    const bool follows = fields.empty() ? depth == 0 : depth - 1 <= fields.back().depth;
    if (colon == std::string::npos || !follows) break;
    const std::size_t sign = std::min(line.find('@'), colon);
    field next{depth, line.substr(depth, sign - depth), line.substr(colon + 2)};
    if (sign != colon &&
        std::from_chars(&line[sign + 1], &line[colon], next.place).ptr != &line[colon])
      break;
    fields.push_back(std::move(next));
  }
  if (fields.empty() || lines)
    throw error{errc::io_failure, "it is damaged: a list of fields does not read"};
  return fields;
}

/// As `"cells[].mass" (float64)`. A field with no name has its number in its parent, as in `#2`.
std::string describe_field(const std::vector<field>& fields, std::size_t index,
                           bool with_place = false) {
  std::string path;
  for (std::size_t at = index; fields[at].depth != 0;) {
    const field& step = fields[at];
    std::size_t number = 1;
    while (fields[--at].depth >= step.depth) number += fields[at].depth == step.depth ? 1U : 0U;
    if (step.name == member_listing) continue;
    // A listing adds nothing to the path.
    const std::size_t outermost = fields[at].name == member_listing ? 1 : 0;
    const bool has_dot = fields[at].depth != outermost && step.name != odeon::detail::each_element;
    path = fmt::format("{}{}{}", has_dot ? "." : "",
                       step.name.empty() ? fmt::format("#{}", number) : step.name, path);
  }
  return fmt::format("{} ({}{})", fabric::in_quotes(path), fields[index].type,
                     with_place ? fmt::format(" number {} in memory", fields[index].place) : "");
}

/// Without the listings that only one of the two compilers has made.
void drop_foreign_listings(std::vector<field>& fields, std::size_t at,
                           const std::vector<field>& others) {
  while (at < fields.size() && fields[at].name == member_listing) {
    const bool is_in_both = at < others.size() && others[at].name == member_listing &&
                            others[at].depth == fields[at].depth &&
                            others[at].type == fields[at].type;
    if (is_in_both) return;
    const auto first = fields.begin() + static_cast<std::ptrdiff_t>(at);
    fields.erase(first, std::find_if(first + 1, fields.end(), [&](const field& each) {
                   return each.depth <= first->depth;
                 }));
  }
}

/// Clang cannot tell a struct from its only member, so "a" and "a.b" may be the same field.
bool may_name_one_field(const std::string& one, const std::string& other) {
  return one == other || one.starts_with(other + ".") || other.starts_with(one + ".");
}

}  // namespace

std::string text_of_fields(const std::vector<field>& fields) {
  std::string text;
  for (const field& each : fields)
    text += fmt::format("{}{}{}: {}\n", std::string(each.depth, ' '), each.name,
                        each.place != 0 ? fmt::format("@{}", each.place) : "", each.type);
  return text;
}

std::optional<std::string> first_difference(const std::string& stored, std::vector<field> own) {
  std::vector<field> theirs = fields_in(stored);
  if (theirs[0].type != own.at(0).type)
    return fmt::format("the layout {} where this program's has {}",
                       fabric::in_quotes(theirs[0].type), fabric::in_quotes(own[0].type));
  for (std::size_t at = 1; at < std::max(theirs.size(), own.size()); ++at) {
    drop_foreign_listings(theirs, at, own);
    drop_foreign_listings(own, at, theirs);
    if (at >= std::max(theirs.size(), own.size())) break;
    const std::size_t their_depth = at < theirs.size() ? theirs[at].depth : 0;
    const std::size_t own_depth = at < own.size() ? own[at].depth : 0;
    if (their_depth > own_depth)
      return fmt::format("the field {}, which this program's lacks", describe_field(theirs, at));
    if (their_depth < own_depth)
      return fmt::format("no field {}, which this program's has", describe_field(own, at));
    const bool are_named = !theirs[at].name.empty() && !own[at].name.empty();
    const bool has_moved = !are_named && theirs[at].place != 0 && own[at].place != 0 &&
                           theirs[at].place != own[at].place;
    if (theirs[at].type != own[at].type || has_moved ||
        (are_named && !may_name_one_field(theirs[at].name, own[at].name)))
      return fmt::format("the field {} where this program's has {}",
                         describe_field(theirs, at, has_moved), describe_field(own, at, has_moved));
  }
  return std::nullopt;
}

}  // namespace odeon::io::detail
