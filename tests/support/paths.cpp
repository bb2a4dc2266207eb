#include "support/paths.hpp"

namespace odeon::test {

std::string source_path(const std::string& relative) {
  return SOURCE_FOLDER "/" + relative;
}

std::string build_path(const std::string& relative) {
  return BUILD_FOLDER "/" + relative;
}

}  // namespace odeon::test
