#pragma once

// How a checkpoint describes the fields of a part's type. docs/checkpoints.md has the format.

#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/detail/codec/field_list.hpp"

namespace odeon::io::detail {

using odeon::detail::field;

std::string text_of_fields(const std::vector<field>& fields);

/// Says how the stored fields first differ from this program's, as in "the field dt (float64) where
/// this program's has mass (float64)". A name counts only if both have one, and otherwise the place
/// in memory does. Throws if the text is damaged.
std::optional<std::string> first_difference(const std::string& stored, std::vector<field> own);

}  // namespace odeon::io::detail
