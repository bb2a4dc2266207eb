#pragma once

namespace help {

struct about {
  const char* name;
  const char* summary;
  bool takes_arguments;
};

/// CMake's `odeon_add_help` defines it.
extern const about this_program;

}  // namespace help
