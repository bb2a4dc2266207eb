#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// Joins the runs of a `cutter` into messages, one at a time. A message that lacks a piece is
/// passed over, so what comes out is whole, in order and never repeated, whatever goes in.
class joiner {
 public:
  joiner(fabric::buffer_pool& pool, std::size_t max_message) noexcept
      : pool_{pool}, max_message_{max_message} {}

  /// Every earlier message has been delivered or passed over.
  [[nodiscard]] std::uint64_t next() const noexcept { return next_; }

  /// Calls `deliver(number, label, buffer&&)` for each message that the run completes. Throws
  /// `errc::malformed` or `errc::too_large`.
  template <class Deliver>
  void read(fabric::bytes run, Deliver deliver) {
    wire_reader in{run};
    std::uint64_t number = in.count(next_);
    for (std::uint64_t offset = in.varint(); !in.empty(); offset = 0, ++number) {
      if (number > next_) pass_to(number);
      const std::uint64_t size_plus_one = in.varint();
      if (size_plus_one == 0) {
        if (number == next_) pass_to(number + 1);
        continue;
      }
      const std::size_t size = size_plus_one - 1;
      if (size > max_message_) refuse(size);
      if (offset != 0 && offset >= size) reject("a piece starts beyond its message");
      const std::uint64_t label = offset == 0 ? in.varint() : 0;
      const fabric::bytes part = in.take(std::min(size - offset, in.rest().size()));
      if (number != next_ || offset != partial_.size()) continue;
      if (part.size() == size) {
        deliver(next_++, label, pool_.copy(part));
      } else if (append(part, size, label)) {
        deliver(next_++, label_, std::exchange(partial_, {}));
      }
    }
  }

 private:
  void pass_to(std::uint64_t number) noexcept {
    next_ = number;
    partial_ = {};
  }

  /// Returns whether the message is whole.
  bool append(fabric::bytes part, std::size_t size, std::uint64_t label);
  [[noreturn]] void refuse(std::size_t size) const;

  fabric::buffer_pool& pool_;
  std::size_t max_message_;
  std::uint64_t next_ = first_count;
  /// What has come of message `next_`, and that message's size and label.
  fabric::buffer partial_;
  std::size_t size_ = 0;
  std::uint64_t label_ = 0;
};

}  // namespace odeon::qos::detail
