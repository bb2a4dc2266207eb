#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/detail/engine/attachment.hpp"
#include "odeon/qos/detail/engine/peer_number.hpp"

namespace odeon::detail {

/// The codec above defines it. The engine only passes it along.
class handle_table;

/// How deeply users' types and messages may nest. It keeps the codec inside a thread's stack.
inline constexpr int max_nesting = 500;

/// What a writer and a reader share: the link that actor handles belong to, and the nesting depth.
class wire_end {
 public:
  /// One level of nesting. Throws `errc::too_large` past the limit.
  class level {
   public:
    explicit level(wire_end& end) : end_{end} {
      if (end_.depth_ == max_nesting) [[unlikely]]
        throw_too_deep();
      ++end_.depth_;
    }
    level(const level&) = delete;
    level& operator=(const level&) = delete;
    ~level() { --end_.depth_; }

   private:
    wire_end& end_;
  };

  /// Throws `errc::misuse` if these bytes belong to no link.
  [[nodiscard]] handle_table& handles() const {
    if (handles_ == nullptr) [[unlikely]]
      throw_no_link();
    return *handles_;
  }
  [[nodiscard]] int peer() const noexcept { return peer_; }

 protected:
  wire_end(handle_table* handles, int peer) noexcept : handles_{handles}, peer_{peer} {}

 private:
  [[noreturn]] static void throw_no_link();
  [[noreturn]] static void throw_too_deep();

  handle_table* handles_;
  int peer_;
  int depth_ = 0;
};

/// Reads one message from a peer. Throws `errc::malformed` rather than believe a bad length.
class reader : public wire_end {
 public:
  explicit reader(fabric::bytes in, handle_table* handles = nullptr, int peer = 0,
                  std::span<const attachment> attached = {}) noexcept
      : wire_end{handles, peer},
        next_{in.data()},
        end_{in.data() + in.size()},
        attached_{attached} {}

  [[nodiscard]] std::size_t remaining() const noexcept {
    return static_cast<std::size_t>(end_ - next_);
  }

  [[nodiscard]] fabric::bytes take(std::size_t size) {
    if (size > remaining()) [[unlikely]]
      reject("a value runs past the end of its message");
    next_ += size;
    return {next_ - size, size};
  }

  void read(void* target, std::size_t size) {
    const fabric::bytes source = take(size);
    if (size != 0) copy_memory(target, source.data(), size);
  }

  [[nodiscard]] std::uint8_t read_byte() { return static_cast<std::uint8_t>(take(1)[0]); }

  [[gnu::always_inline]] [[nodiscard]] std::uint64_t read_size() {
    if (next_ != end_ && *next_ < std::byte{0x80}) [[likely]]
      return static_cast<std::uint64_t>(*next_++);
    return read_long_size();
  }

  /// A number of elements that the rest of the message can hold, at `least` bytes each.
  [[nodiscard]] std::size_t read_count(std::size_t least = 1) {
    const std::uint64_t count = read_size();
    if (count > remaining() / least) [[unlikely]]
      reject("a count is larger than the rest of its message");
    return count;
  }

  /// Whether the next range came as an attachment.
  [[nodiscard]] bool is_at_attachment() const noexcept {
    return !attached_.empty() && attached_.front().place == remaining();
  }
  /// Only then. The caller may move from its container.
  [[nodiscard]] const attachment& take_attachment();

  /// From now on, what `spend` is told of may add up to that many bytes.
  void limit_memory(std::size_t bytes) noexcept { allowed_ = bytes; }
  /// For elements that take more memory than their bytes here. Throws `errc::too_large`.
  void spend(std::size_t count, std::size_t each) {
    // A count is at most the bytes that are left, so this cannot wrap.
    spent_ += count * each;
    if (spent_ > allowed_) [[unlikely]]
      throw_too_bulky();
  }
  [[nodiscard]] std::size_t spent() const noexcept { return spent_; }

  void expect_end() const {
    if (next_ != end_ || !attached_.empty()) [[unlikely]]
      reject("a message is longer than its values");
  }

  [[noreturn]] static void reject(const char* reason);

 private:
  [[gnu::noinline]] std::uint64_t read_long_size() {
    std::uint64_t size = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = read_byte();
      size |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return size;
    }
    reject("a size has more than 64 bits");
  }

  [[noreturn]] void throw_too_bulky() const;

  const std::byte* next_;
  const std::byte* end_;
  std::span<const attachment> attached_;
  std::size_t allowed_ = ~std::size_t{0};
  std::size_t spent_ = 0;
};

}  // namespace odeon::detail
