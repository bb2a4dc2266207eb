#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"
#include "protocols/ack/protocol.hpp"
#include "protocols/pieces/joiner.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// The receiving half of the ACK protocol.
///
/// An ACK is the first sequence number that is missing, the highest serial seen and its age, and a
/// bitmap of the segments beyond the gap. With `after_handler`, the bitmap follows the number of
/// the first message not yet handled, and a list of earlier ones that could not be delivered.
class ack_receiver final : public receiver {
 public:
  ack_receiver(const ack_settings& settings, listener& results, fabric::buffer_pool& pool,
               std::size_t max_message) noexcept
      : settings_{settings}, results_{results}, pool_{pool}, pieces_{pool, max_message} {}

  void read(fabric::bytes record, time_point now) override;
  void handled(std::uint64_t receipt, bool was_delivered) override;
  std::size_t write(std::span<std::byte> room, time_point now) override;
  [[nodiscard]] time_point due() const noexcept override { return due_; }

 private:
  struct handling {
    enum class state : std::uint8_t { awaited, handled, refused };

    std::uint64_t number = 0;
    state is = state::awaited;
  };

  /// Returns whether it was the next in order, with no gap after it.
  bool accept(std::uint64_t sequence, fabric::bytes run);
  void join(fabric::bytes run);
  void forget_handlings(std::uint64_t before) noexcept;
  /// Returns whether there is more to tell at once.
  bool write_handlings(wire_writer& out) noexcept;

  ack_settings settings_;
  listener& results_;
  fabric::buffer_pool& pool_;
  joiner pieces_;
  /// By sequence number, from the first that is missing to the highest that has come.
  numbered_queue<fabric::buffer> early_{first_count};
  /// On the delivered messages, from the oldest that the sender may still be waiting for.
  numbered_queue<handling> handlings_;

  std::uint64_t echo_ = first_count - 1;
  time_point echo_arrival_{};
  std::size_t unanswered_ = 0;
  time_point due_ = never;
};

}  // namespace odeon::qos::detail
