#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "protocols/channels/component_pair.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// What the two ends tell each other of a channel.
struct control_message {
  enum class kind : std::uint8_t {
    open = 1,  ///< `amount` is the writer's `max_message`.
    accept,    ///< The same.
    refuse,
    close,   ///< The writer's sends have all finished, and it will have no more.
    credit,  ///< `amount` is all the credit that the writer has returned.
    tally,   ///< `amount` is all the credit that it has spent, and none of that is on its way.
  };

  kind what = kind::open;
  /// The reader's number for the channel, or 0 in `open`; and in `open` and `accept` the writer's.
  channel_id to = 0;
  channel_id from = 0;
  std::uint64_t amount = 0;
  std::uint64_t purpose = 0;
  attributes settings{};
  std::string reason{};
};

/// Channel 0, which carries control messages once and in order: as `noop` does on a stream, and as
/// `ack` does where there is none. So no handshake has to repeat itself.
class control_line final : public component_pair {
 public:
  control_line(const registry& types, const channel_set_options& path, fabric::buffer_pool& pool);

  void send(const control_message& told);
  /// The next that has come. Throws `errc::malformed`.
  std::optional<control_message> take();

  /// Appends all that fits.
  void write(wire_writer& frame, time_point now);
  [[nodiscard]] time_point due() const noexcept;

  /// The messages that have not left, or not been acknowledged.
  [[nodiscard]] std::size_t backlog() const noexcept { return outgoing_.size(); }
  /// While it is, news of credit waits and gathers.
  [[nodiscard]] bool is_congested() const noexcept { return backlog() >= 256; }

 private:
  [[nodiscard]] bool can_hand_over() const noexcept;

  void completed(std::uint64_t id) override;
  void failed(std::uint64_t id, const error& cause) override;
  void deliver(std::uint64_t label, fabric::buffer&& payload, std::uint64_t receipt) override;

  fabric::buffer_pool& pool_;
  numbered_queue<fabric::buffer> outgoing_;
  /// The first that the sender has not been given.
  std::uint64_t waiting_ = 0;
  numbered_queue<fabric::buffer> incoming_;
};

}  // namespace odeon::qos::detail
