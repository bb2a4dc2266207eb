#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "odeon/actors/detail/codec/container_type.hpp"
#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/detail/engine/reader.hpp"

namespace odeon::detail {

/// How a value's attachments can do without a copy.
struct range_source {
  /// The containers that lie in these bytes may be moved from, once the whole message is encoded.
  fabric::bytes given{};
  /// If there is one, all the elements stay as they are while a copy of it lives.
  const std::shared_ptr<void>* loan = nullptr;
};

/// Appends one message to a buffer. Throws `errc::too_large` before it would pass `limit` bytes.
class writer : public wire_end {
 public:
  /// Holds for what is encoded while it lives.
  class source_scope {
   public:
    source_scope(writer& out, const range_source& source) noexcept : out_{out} {
      out_.source_ = &source;
    }
    source_scope(const source_scope&) = delete;
    source_scope& operator=(const source_scope&) = delete;
    ~source_scope() { out_.source_ = nullptr; }

   private:
    writer& out_;
  };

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

  /// Writes a large range as an attachment, which arrives in a container of that type. `container`
  /// is the one of that type that holds it, or null. Returns false, having done nothing, if this
  /// message takes no attachments.
  bool try_attach(fabric::bytes elements, const container_type& type, const void* container);

  /// Takes back all but the first `size` bytes, with their attachments and the actors that they
  /// pin.
  void truncate(std::size_t size);

  /// The bytes just written pin an actor for the peer.
  void note_pin(int rank, std::uint64_t id) {
    if (first_pin_.end == 0) {
      first_pin_ = {written(), rank, id};
    } else {
      note_further_pin({written(), rank, id});
    }
  }

 protected:
  void accept_attachments() noexcept { takes_attachments_ = true; }
  [[nodiscard]] bool has_attachments() const noexcept {
    return extras_ && !extras_->ranges.empty();
  }
  /// Once the message is whole. It moves from the containers that were given.
  attachment_list take_attachments();

 private:
  struct attached_range {
    /// Of its place, from the start of the message.
    std::size_t start;
    attachment sent;
    const container_type* type;
    /// The container to move from, or null if `sent` has its owner.
    const void* given;
  };

  struct pin {
    std::size_t end = 0;
    int rank;
    std::uint64_t id;
  };

  /// What few messages have.
  struct extras {
    std::vector<pin> further_pins;
    std::vector<attached_range> ranges;
    /// `limit_` is lower by this much.
    std::size_t attached_bytes = 0;
  };

  extras& own_extras();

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
  std::unique_ptr<extras> extras_;
  const range_source* source_ = nullptr;
  bool takes_attachments_ = false;
};

}  // namespace odeon::detail
