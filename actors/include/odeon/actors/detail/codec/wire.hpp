#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/detail/engine/reader.hpp"

namespace odeon::detail {

/// Appends one message to a buffer. Throws `errc::too_large` before it would pass `limit` bytes.
class writer : public wire_end {
 public:
  writer(fabric::buffer& out, std::size_t limit, handle_table* handles = nullptr,
         int peer = 0) noexcept
      : wire_end{handles, peer}, out_{out}, start_{out.size()}, limit_{limit} {}

  void write(const void* source, std::size_t size) {
    const std::size_t at = out_.size();
    if (size > limit_ - (at - start_)) [[unlikely]]
      throw_too_large();
    out_.resize(at + size);
    if (size != 0) copy_memory(out_.data() + at, source, size);
  }

  void write_size(std::uint64_t size) {
    size < 0x80 ? write_byte(static_cast<std::uint8_t>(size)) : write_long_size(size);
  }

  [[gnu::always_inline]] void write_byte(std::uint8_t byte) {
    const std::size_t at = out_.size();
    if (!has_room(1)) [[unlikely]]
      return write_byte_slowly(byte);
    out_.resize(at + 1);
    out_.data()[at] = std::byte{byte};
  }

  [[nodiscard]] std::size_t written() const noexcept { return out_.size() - start_; }

  /// Takes back all but the first `size` bytes, with the actors that they pin.
  void truncate(std::size_t size);

  /// The bytes just written pin an actor for the peer.
  void note_pin(int rank, std::uint64_t id) {
    if (first_pin_.end == 0) {
      first_pin_ = {written(), rank, id};
    } else {
      note_further_pin({written(), rank, id});
    }
  }

 private:
  struct pin {
    std::size_t end = 0;
    int rank;
    std::uint64_t id;
  };

  /// Whether that much more is within the limit, and needs no larger buffer.
  [[nodiscard]] bool has_room(std::size_t size) const noexcept {
    return out_.size() + size <= out_.capacity() && written() + size <= limit_;
  }

  void write_byte_slowly(std::uint8_t byte);
  void write_long_size(std::uint64_t size);
  [[noreturn]] void throw_too_large() const;
  void note_further_pin(const pin& further);

  fabric::buffer& out_;
  std::size_t start_;
  std::size_t limit_;
  /// Most messages pin only their sender, which costs no allocation.
  pin first_pin_;
  std::unique_ptr<std::vector<pin>> further_pins_;
};

}  // namespace odeon::detail
