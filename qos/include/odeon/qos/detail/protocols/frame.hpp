#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/error.hpp"

namespace odeon::qos {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire format is little-endian");

/// A frame's first byte.
enum class frame_kind : std::uint8_t { hello = 1, refusal = 2, data = 3 };

/// Starts a data frame. Records fill the rest, and a frame with none only returns credit.
struct frame_header {
  frame_kind kind = frame_kind::data;
  std::uint8_t lane = 0;  ///< The link's user gives lanes their meaning.
  std::uint16_t reserved = 0;
  std::uint32_t sequence = 0;  ///< Counts data frames, and wraps.
  std::uint64_t returned = 0;  ///< All the credit returned since the link opened.
};
static_assert(sizeof(frame_header) == 16);

/// A record starts with one word: its kind in the low bits, and its body's size above them.
inline constexpr std::size_t record_header_size = 8;
inline constexpr int record_kind_bits = 24;
inline constexpr std::uint32_t max_record_kind = (1U << record_kind_bits) - 1;
inline constexpr std::size_t max_record_size = ~std::uint64_t{0} >> record_kind_bits;

inline void write_record_header(std::byte* at, std::uint32_t kind, std::size_t size) noexcept {
  const std::uint64_t word = std::uint64_t{size} << record_kind_bits | kind;
  std::memcpy(at, &word, sizeof word);
}

struct record {
  std::uint32_t kind = 0;
  fabric::bytes body;
};

/// Takes the first record off `records`. Throws `errc::malformed` if it does not fit in them.
inline record take_record(fabric::bytes& records) {
  std::uint64_t word = 0;
  if (records.size() < sizeof word) [[unlikely]]
    throw error{errc::malformed, "a frame ends inside a record's header"};
  std::memcpy(&word, records.data(), sizeof word);
  const std::size_t size = word >> record_kind_bits;
  if (size > records.size() - sizeof word) [[unlikely]]
    throw error{errc::malformed, "a record is longer than its frame"};
  const record first{static_cast<std::uint32_t>(word & max_record_kind),
                     records.subspan(sizeof word, size)};
  records = records.subspan(sizeof word + size);
  return first;
}

}  // namespace odeon::qos
