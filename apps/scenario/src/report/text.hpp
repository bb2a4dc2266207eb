#pragma once

#include <string>
#include <string_view>

#include "outcome.hpp"

namespace odeon::scenario {

/// Valid UTF-8 with no control character but the end of a line.
std::string printable(std::string_view text);

/// Such as "1.250 ms".
std::string show_time(std::int64_t nanoseconds);

/// Such as "PASS ring.lua, seed 3, digest ...".
std::string headline(const run_options& options, const outcome& ended);

/// All that follows it for a run that did not pass. `command` starts this program.
std::string explain(const run_options& options, const outcome& ended, const std::string& command);

/// As one word of a shell's command.
std::string shell_word(const std::string& text);

}  // namespace odeon::scenario
