#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// A place in a sequence of messages.
struct cursor {
  std::uint64_t number = first_count;
  std::uint64_t offset = 0;

  auto operator<=>(const cursor&) const = default;
};

/// Numbers messages, and cuts them into runs of pieces for a `joiner`.
///
/// A run is its first piece's number and offset, then a piece of each message in turn: the whole
/// message's size plus one, its label if the offset is 0, and as many bytes as the message or the
/// run has left. A size of 0 stands for a message that was abandoned, and nothing follows it.
class cutter {
 public:
  /// Less than this of a message is not worth a piece.
  static constexpr std::size_t smallest_part = 64;

  struct entry {
    std::uint64_t id = 0;
    std::uint64_t label = 0;
    fabric::bytes payload;
    bool is_abandoned = false;
  };

  /// Messages wait in their channel's queue, where they can still be withdrawn, until they are
  /// needed to fill the next frame.
  [[nodiscard]] bool wants_more() const noexcept { return uncut_bytes_ < read_ahead; }
  [[nodiscard]] bool has_uncut() const noexcept { return at_.number != held_.next(); }
  /// Where the next run starts.
  [[nodiscard]] cursor position() const noexcept { return at_; }

  /// Its owner pops the messages before `position` once it will not cut them again.
  [[nodiscard]] numbered_queue<entry>& held() noexcept { return held_; }
  [[nodiscard]] const numbered_queue<entry>& held() const noexcept { return held_; }

  void add(const message& next) {
    held_.push({next.id, next.label, next.payload, false});
    uncut_bytes_ += next.payload.size() + largest_piece_header;
  }

  /// Never touches that message's bytes again. Later ones that were abandoned uncut may go too.
  void abandon(std::uint64_t number) noexcept;

  /// Writes the next run, splitting a message only if `least_part` of it fits. False, with part of
  /// a header written, if no piece does.
  [[nodiscard]] bool cut(wire_writer& out, std::size_t least_part = smallest_part) noexcept;
  /// Writes an earlier run again, which takes no more room than it did then.
  void recut(wire_writer& out, cursor from, cursor to) const noexcept;

 private:
  static constexpr std::size_t read_ahead = std::size_t{16} << 10;
  static constexpr std::size_t largest_run_header = sizeof(std::uint32_t) + largest_varint;
  static constexpr std::size_t largest_piece_header = 2 * largest_varint;

  static void write_piece(wire_writer& out, const entry& source, std::size_t from,
                          std::size_t to) noexcept;

  numbered_queue<entry> held_{first_count};
  cursor at_;
  std::size_t uncut_bytes_ = 0;
};

}  // namespace odeon::qos::detail
