#pragma once

#include <cstdint>
#include <cstring>

#include "memory/access.hpp"
#include "odeon/fabric/buffer.hpp"

/// The messages with the reserved tag. Each is one packet, and starts with a `memory_header`.
///
/// A put, get or update gets one `answer`, and answers keep the order of their requests.
///
/// RDMA with a key that the NIC does not know breaks the connection, so it needs a lease: `ask`
/// gets a `grant` or a `denial`. When the region goes, each holder gets a `recall`, and sends a
/// `release` once its transfers have ended.
namespace odeon::fabric {

enum class memory_message : std::uint8_t {
  put = 1,  ///< Then the axes, then the packed bytes.
  get,      ///< Then the axes.
  update,
  ask,  ///< Then the name of the transport whose NIC is meant.
  release,
  answer,  ///< Then the packed bytes of a get.
  grant,
  denial,
  recall,
};

inline bool is_reply(memory_message kind) noexcept {
  return kind >= memory_message::answer && kind <= memory_message::recall;
}

/// With it, a put of 8 bytes fits in one line of a ring.
struct memory_header {
  memory_message kind{};
  /// Of a put or get, the number of axes. Of an answer, the status.
  std::uint8_t detail = 0;
  atomic_type type{};
  atomic_action action{};
  /// The bytes that this piece of a put or get moves.
  std::uint32_t size = 0;
  std::uint64_t region = 0;
  /// Of a grant, the region's size.
  std::uint64_t offset = 0;
  /// | kind     | first        | second   |
  /// | put, get | run          | position |
  /// | update   | operand      | expected |
  /// | answer   | value before |          |
  /// | grant    | address      | key      |
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

struct wire_axis {
  std::uint64_t count = 0;
  std::uint64_t stride = 0;
};

/// The header, and room for `extra` bytes after it.
inline buffer start_message(buffer_pool& pool, const memory_header& header, std::size_t extra = 0) {
  buffer message = pool.take(sizeof header + extra);
  std::memcpy(message.data(), &header, sizeof header);
  return message;
}

}  // namespace odeon::fabric
