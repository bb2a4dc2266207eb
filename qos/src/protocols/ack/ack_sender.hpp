#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"
#include "protocols/ack/flight.hpp"
#include "protocols/ack/protocol.hpp"
#include "protocols/pieces/cutter.hpp"

namespace odeon::qos::detail {

/// The sending half of the ACK protocol.
///
/// A segment is its flags, its serial, the oldest message still held (only with `after_handler`),
/// its sequence number and a run of pieces. It is cut anew for each transmission, so the pieces of
/// an abandoned message turn into skips, and the sequence never has a gap.
class ack_sender final : public sender {
 public:
  ack_sender(const ack_settings& settings, listener& results) noexcept
      : settings_{settings}, results_{results}, flight_{settings.is_reliable} {}

  [[nodiscard]] bool has_room(std::size_t size) const noexcept override {
    return pieces_.wants_more() && pieces_.held().size() < most_held_messages &&
           (live_ == 0 ||
            (live_ < settings_.window && live_bytes_ + size <= settings_.window_bytes));
  }
  void take(const message& next) override;
  void abandon(std::uint64_t id) override;

  std::size_t write(std::span<std::byte> room, time_point now) override;
  void read(fabric::bytes record, time_point now) override;
  [[nodiscard]] time_point due() const noexcept override;

  [[nodiscard]] bool is_idle() const noexcept override { return pieces_.held().empty(); }
  [[nodiscard]] bool awaits_handlers() const noexcept override;
  [[nodiscard]] sender_statistics statistics() const noexcept override;

 private:
  void run_timers(time_point now);
  [[nodiscard]] bool awaits_answer() const noexcept;
  [[nodiscard]] time_point probe_due() const noexcept;
  [[nodiscard]] time_point give_up_due() const noexcept;

  std::size_t write_new(wire_writer out, time_point now);
  std::size_t write_again(wire_writer out, std::uint64_t sequence, time_point now);
  std::size_t write_probe(wire_writer out, time_point now);
  void write_header(wire_writer& out, std::uint8_t flags) const noexcept;

  void read_handled(wire_reader& in);
  /// Returns whether it found any.
  bool find_losses(time_point now);
  [[nodiscard]] bool has_retries(const segment& tried) const noexcept;
  /// Lets go of the messages that the peer has done with.
  void settle();

  /// Fails those of the messages in that range that are still live.
  void fail(std::uint64_t from, std::uint64_t to, errc code, const char* why);
  void retire(std::uint64_t number) noexcept;

  ack_settings settings_;
  listener& results_;
  cutter pieces_;
  flight flight_;
  /// The messages that are held and not abandoned.
  std::size_t live_ = 0;
  std::size_t live_bytes_ = 0;
  /// The handlers of all earlier messages have run.
  std::uint64_t handled_ = first_count;

  /// The timeout runs from the latest transmission or progress.
  time_point timer_start_{};
  time_point silent_since_{};
  unsigned timeouts_in_a_row_ = 0;
  bool wants_probe_ = false;
  /// The highest serial that the peer has answered.
  std::uint64_t answered_ = 0;
  sender_statistics counters_;
};

}  // namespace odeon::qos::detail
