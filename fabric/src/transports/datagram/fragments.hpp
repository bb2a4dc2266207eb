#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "transports/transport.hpp"

namespace odeon::fabric::datagram {

/// The most that is sent with no repair. Much more would seldom arrive whole.
inline constexpr std::size_t largest_unreliable_message = std::size_t{1} << 20;

/// A message is cut into `count` parts of one size, of which the last may be shorter.
struct fragment_header {
  [[nodiscard]] std::size_t part_size() const noexcept { return (size + count - 1U) / count; }

  tag label = 0;
  std::uint64_t number = 0;  ///< Counts the sender's fragmented messages.
  std::uint32_t size = 0;
  std::uint16_t index = 0;
  std::uint16_t count = 0;
};

struct unreliable_message {
  tag label = 0;
  buffer data;
};

/// Joins one peer's fragments. It keeps a few unfinished messages, and forgets the oldest.
class reassembly {
 public:
  /// Gives the message that this fragment completes. One that makes no sense is ignored.
  std::optional<unreliable_message> add(bytes fragment, buffer_pool& pool);

 private:
  static constexpr std::size_t most_unfinished = 4;

  struct unfinished {
    fragment_header shape;
    buffer data;
    std::vector<bool> has;
    std::size_t missing = 0;
  };

  std::vector<unfinished> unfinished_;
};

}  // namespace odeon::fabric::datagram
