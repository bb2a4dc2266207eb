#include "odeon/fabric/detail/base/copy_memory.hpp"

#include <algorithm>

namespace odeon::detail {

[[gnu::noinline]] void copy_in_pieces(void* to, const void* from, std::size_t size) noexcept {
  for (std::size_t done = 0; done < size; done += longest_vector_copy) {
    std::size_t piece = std::min(size - done, longest_vector_copy);
    // For a size that it knows to be bounded, g++ would write a `rep movs` of its own.
    asm("" : "+r"(piece));
    std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                piece);
  }
}

}  // namespace odeon::detail
