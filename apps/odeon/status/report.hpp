#pragma once

#include <odeon/runtime/status.hpp>
#include <string>

/// What `odeon status` prints. No text from the server can act on a terminal, or add a line.
namespace odeon::status {

std::string as_tables(const job_status& job);

/// One line of ASCII, with the members of `job_status` under their own names.
std::string as_json(const job_status& job);

/// Plain ASCII stays as it is. Anything else is quoted, with escapes for what cannot be printed.
std::string as_text(std::string_view foreign);

}  // namespace odeon::status
