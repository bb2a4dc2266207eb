#include "odeon/qos/ack_repair.hpp"

#include "protocols/ack/ack_receiver.hpp"
#include "protocols/ack/ack_sender.hpp"

namespace odeon::qos {
namespace detail {
namespace {

/// Both halves of the ACK protocol. A datagram is an ACK's size, the ACK and a segment, and may
/// lack either of those.
class ack_stream final : public fabric::repair, listener {
 public:
  explicit ack_stream(fabric::buffer_pool& pool) noexcept
      : sender_{settings, *this}, receiver_{settings, *this, pool, max_message} {}

  [[nodiscard]] bool has_room() const noexcept override { return sender_.has_room(0); }
  [[nodiscard]] bool is_flushed() const noexcept override { return sender_.is_idle(); }
  [[nodiscard]] time_point due() const noexcept override {
    return std::min(sender_.due(), receiver_.due());
  }

  void send(fabric::buffer&& payload) override {
    unacknowledged_.push(std::move(payload));
    sender_.take({unacknowledged_.next() - 1, 0, unacknowledged_.back().view()});
  }

  std::size_t write(std::span<std::byte> datagram, time_point now) override {
    if (now < due()) return 0;
    const std::span<std::byte> room = datagram.subspan(sizeof(ack_size));
    const std::size_t answer = receiver_.write(room, now);
    const std::size_t size = answer + sender_.write(room.subspan(answer), now);
    wire_writer{datagram}.fixed(static_cast<ack_size>(answer));
    return size != 0 ? sizeof(ack_size) + size : 0;
  }

  bool read(fabric::bytes datagram, time_point now, std::vector<fabric::buffer>& arrived) override {
    arrived_ = &arrived;
    try {
      wire_reader in{datagram};
      const fabric::bytes answer = in.take(in.fixed<ack_size>());
      if (!answer.empty()) sender_.read(answer, now);
      if (!in.empty()) receiver_.read(in.rest(), now);
      return true;
    } catch (const error&) {
      return false;
    }
  }

 private:
  using ack_size = std::uint16_t;

  /// A megabyte covers 100 µs at 80 Gbit/s, as in the other transports.
  static constexpr ack_settings settings{
      .window = 4096, .window_bytes = std::size_t{1} << 20, .is_awaited = false};

  void completed(std::uint64_t /*id*/) override {
    unacknowledged_.front() = {};
    unacknowledged_.pop();
  }
  void failed(std::uint64_t /*id*/, const error& /*cause*/) override {
    odeon::detail::panic("a sender with unlimited retries never gives up");
  }
  void deliver(std::uint64_t /*label*/, fabric::buffer&& payload,
               std::uint64_t /*receipt*/) override {
    arrived_->push_back(std::move(payload));
  }

  ack_sender sender_;
  ack_receiver receiver_;
  numbered_queue<fabric::buffer> unacknowledged_;
  std::vector<fabric::buffer>* arrived_ = nullptr;
};

}  // namespace
}  // namespace detail

std::unique_ptr<fabric::repair> ack_repair(std::size_t datagram_size, fabric::buffer_pool& pool) {
  if (datagram_size < detail::smallest_record_room + sizeof(std::uint16_t))
    throw error{errc::invalid_argument, "ack_repair: its datagrams are too small for an ACK"};
  return std::make_unique<detail::ack_stream>(pool);
}

}  // namespace odeon::qos
