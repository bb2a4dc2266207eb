#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/detail/base/numbered_queue.hpp"
#include "odeon/fabric/error.hpp"

namespace odeon::qos::detail {

using odeon::detail::check;
using odeon::detail::numbered_queue;

static_assert(std::endian::native == std::endian::little, "the wire format is little-endian");

/// Counts have 64 bits, of which 32 travel. They start here, so that every run meets the wrap.
inline constexpr std::uint64_t first_count = (std::uint64_t{1} << 33) - 100;

/// What a component can count on for one record. The largest ACK fits.
inline constexpr std::size_t smallest_record_room = 512;

/// Seven bits a byte.
inline constexpr std::size_t largest_varint = 10;

[[noreturn, gnu::cold, gnu::noinline]] inline void reject(const char* reason) {
  throw error{errc::malformed, reason};
}

/// Takes fields off the front of a peer's bytes. Throws `errc::malformed` where they end too soon.
class wire_reader {
 public:
  explicit wire_reader(fabric::bytes all) noexcept : rest_{all} {}

  [[nodiscard]] bool empty() const noexcept { return rest_.empty(); }
  [[nodiscard]] fabric::bytes rest() const noexcept { return rest_; }

  fabric::bytes take(std::size_t size) {
    if (size > rest_.size()) reject("a record is cut short");
    const fabric::bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <std::integral T>
  T fixed() {
    T value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    reject("a number has too many digits");
  }

  /// The count with those 32 low bits that is nearest to `near`.
  std::uint64_t count(std::uint64_t near) {
    const auto ahead = static_cast<std::int32_t>(fixed<std::uint32_t>() - near);
    return near + static_cast<std::uint64_t>(ahead);
  }

  std::string_view text() {
    const fabric::bytes letters = take(fixed<std::uint8_t>());
    return {reinterpret_cast<const char*>(letters.data()), letters.size()};
  }

 private:
  fabric::bytes rest_;
};

/// Appends fields. Its caller makes sure of the room.
class wire_writer {
 public:
  explicit wire_writer(std::span<std::byte> room) noexcept
      : begin_{room.data()}, at_{begin_}, end_{begin_ + room.size()} {}

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(at_ - begin_); }
  [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::size_t>(end_ - at_); }
  [[nodiscard]] std::span<std::byte> rest() const noexcept { return {at_, end_}; }

  /// Passes over bytes that are filled in some other way.
  std::byte* claim(std::size_t size) noexcept {
    check(size <= room(), "a record fits its frame");
    return std::exchange(at_, at_ + size);
  }

  void append(fabric::bytes contents) noexcept {
    if (!contents.empty())
      odeon::detail::copy_memory(claim(contents.size()), contents.data(), contents.size());
  }

  template <std::integral T>
  void fixed(T value) noexcept {
    std::memcpy(claim(sizeof value), &value, sizeof value);
  }

  void varint(std::uint64_t value) noexcept {
    for (; value >= 0x80; value >>= 7) fixed(static_cast<std::uint8_t>(value | 0x80));
    fixed(static_cast<std::uint8_t>(value));
  }

  void count(std::uint64_t value) noexcept { fixed(static_cast<std::uint32_t>(value)); }

  /// Cut at 255 bytes.
  void text(std::string_view letters) noexcept {
    letters = letters.substr(0, 255);
    fixed(static_cast<std::uint8_t>(letters.size()));
    append(std::as_bytes(std::span{letters}));
  }

 private:
  std::byte* begin_;
  std::byte* at_;
  std::byte* end_;
};

}  // namespace odeon::qos::detail
