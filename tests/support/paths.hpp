// Where the build has left things. Only one source knows, so the others compile to the same bytes
// in every checkout, and ccache has them.

#pragma once

#include <string>

namespace odeon::test {

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

/// One that users run.
inline std::string program_path(const std::string& name) {
  return build_path("bin/" + name);
}

/// One that only tests run.
inline std::string probe_path(const std::string& name) {
  return build_path("tests/bin/" + name);
}

}  // namespace odeon::test
