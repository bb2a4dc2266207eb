#include "odeon/qos/detail/engine/reader.hpp"

#include <fmt/format.h>

namespace odeon::detail {

void wire_end::throw_no_link() {
  throw error{errc::misuse, "an actor handle travels only on a link"};
}

void wire_end::throw_too_deep() {
  throw error{errc::too_large, fmt::format("values are nested more than {} deep", max_nesting)};
}

const attachment& reader::take_attachment() {
  if (read_byte() != 0) reject("an attachment has no empty range in its place");
  const attachment& next = attached_.front();
  attached_ = attached_.subspan(1);
  return next;
}

void reader::throw_too_bulky() const {
  throw error{errc::too_large,
              fmt::format("the message's elements take more memory than {}, which is {} bytes",
                          size_setting(peer()), allowed_)};
}

void reader::reject(const char* reason) {
  throw error{errc::malformed, reason};
}

}  // namespace odeon::detail
