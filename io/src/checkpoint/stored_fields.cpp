#include "checkpoint/stored_fields.hpp"

#include <fmt/format.h>

#include <sstream>

#include "odeon/fabric/in_quotes.hpp"

namespace odeon::io::detail {
namespace {

std::vector<field> fields_in(const std::string& text) {
  std::vector<field> fields;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t depth = line.find_first_not_of(' ');
    const std::size_t colon = line.find(": ");
    const bool follows = fields.empty() ? depth == 0 : depth - 1 <= fields.back().depth;
    if (colon == std::string::npos || !follows) break;
    fields.push_back({depth, line.substr(depth, colon - depth), line.substr(colon + 2)});
  }
  if (fields.empty() || lines)
    throw error{errc::io_failure, "it is damaged: a list of fields does not read"};
  return fields;
}

/// As `"cells[].mass" (float64)`. A field with no name has its number in its parent, as in `#2`.
std::string describe_field(const std::vector<field>& fields, std::size_t index) {
  std::string path;
  for (std::size_t at = index; fields[at].depth != 0;) {
    const field& step = fields[at];
    std::size_t number = 1;
    while (fields[--at].depth >= step.depth) number += fields[at].depth == step.depth ? 1U : 0U;
    const bool has_dot = fields[at].depth != 0 && step.name != odeon::detail::each_element;
    path = fmt::format("{}{}{}", has_dot ? "." : "",
                       step.name.empty() ? fmt::format("#{}", number) : step.name, path);
  }
  return fmt::format("{} ({})", fabric::in_quotes(path), fields[index].type);
}

}  // namespace

std::string text_of_fields(const std::vector<field>& fields) {
  std::string text;
  for (const field& each : fields)
    text += fmt::format("{}{}: {}\n", std::string(each.depth, ' '), each.name, each.type);
  return text;
}

std::optional<std::string> first_difference(const std::string& stored,
                                            const std::vector<field>& own) {
  const std::vector<field> theirs = fields_in(stored);
  if (theirs[0].type != own.at(0).type)
    return fmt::format("the layout {} where this program's has {}",
                       fabric::in_quotes(theirs[0].type), fabric::in_quotes(own[0].type));
  for (std::size_t at = 1; at < std::max(theirs.size(), own.size()); ++at) {
    const std::size_t their_depth = at < theirs.size() ? theirs[at].depth : 0;
    const std::size_t own_depth = at < own.size() ? own[at].depth : 0;
    if (their_depth > own_depth)
      return fmt::format("the field {}, which this program's lacks", describe_field(theirs, at));
    if (their_depth < own_depth)
      return fmt::format("no field {}, which this program's has", describe_field(own, at));
    const bool are_named = !theirs[at].name.empty() && !own[at].name.empty();
    if (theirs[at].type != own[at].type || (are_named && theirs[at].name != own[at].name))
      return fmt::format("the field {} where this program's has {}", describe_field(theirs, at),
                         describe_field(own, at));
  }
  return std::nullopt;
}

}  // namespace odeon::io::detail
