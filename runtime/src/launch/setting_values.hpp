#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"

/// The text of a setting's value. Its type tells what it means: a `size_t` counts bytes.
namespace odeon::detail {

/// Space around the text is ignored. The error says what was expected, and `value` keeps its own.
result<> parse_value(std::string_view text, int& value);
result<> parse_value(std::string_view text, bool& value);
result<> parse_value(std::string_view text, std::string& value);
result<> parse_value(std::string_view text, std::size_t& value);
result<> parse_value(std::string_view text, duration& value);

/// Sizes and durations take the largest unit that loses nothing.
std::string show_value(int value);
std::string show_value(bool value);
std::string show_value(const std::string& value);
std::string show_value(std::size_t value);
std::string show_value(duration value);

}  // namespace odeon::detail
