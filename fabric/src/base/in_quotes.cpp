#include "odeon/fabric/in_quotes.hpp"

// A copy of fmt that no other library can stand in for. Debian 12's libspdlog exports older code
// under fmt's own symbols, which aborts on text that ends inside a UTF-8 character.
#define FMT_HEADER_ONLY
#define FMT_BEGIN_NAMESPACE \
  namespace fmt {           \
  inline namespace for_odeon {
#define FMT_END_NAMESPACE \
  }                       \
  }
#include <fmt/format.h>

namespace odeon::fabric {

std::string in_quotes(std::string_view text) {
  return fmt::format("{:?}", text);
}

}  // namespace odeon::fabric
