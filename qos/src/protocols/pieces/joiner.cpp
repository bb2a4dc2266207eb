#include "protocols/pieces/joiner.hpp"

#include <fmt/format.h>

#include "odeon/fabric/detail/base/copy_memory.hpp"

namespace odeon::qos::detail {
namespace {

/// A size is only the peer's claim. Beyond this, memory is taken as the bytes really come.
constexpr std::size_t most_taken_on_trust = std::size_t{2} << 20;

}  // namespace

bool joiner::append(fabric::bytes part, std::size_t size, std::uint64_t label) {
  if (part.empty()) reject("a piece is empty");
  const std::size_t offset = partial_.size();
  if (offset == 0) {
    partial_ = pool_.take(std::min(size, most_taken_on_trust));
    size_ = size;
    label_ = label;
  } else if (size != size_) {
    reject("a piece does not continue its message");
  }
  partial_.resize(offset + part.size());
  odeon::detail::copy_memory(partial_.data() + offset, part.data(), part.size());
  return partial_.size() == size;
}

void joiner::refuse(std::size_t size) const {
  throw error{errc::too_large,
              fmt::format("a message of {} bytes is above the limit of {}", size, max_message_)};
}

}  // namespace odeon::qos::detail
