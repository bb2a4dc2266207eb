#include "odeon/actors/detail/wire.hpp"

#include <fmt/core.h>

namespace odeon::detail {

handle_table& wire_end::handles() const {
  if (handles_ == nullptr) throw error{errc::misuse, "an actor handle travels only on a link"};
  return *handles_;
}

void wire_end::throw_too_deep() {
  throw error{errc::too_large, fmt::format("values are nested more than {} deep", max_nesting)};
}

void writer::throw_too_large() const {
  throw error{errc::too_large,
              fmt::format("the message is larger than max_message, which is {} bytes", limit_)};
}

void reader::reject(const char* reason) {
  throw error{errc::malformed, reason};
}

}  // namespace odeon::detail
