#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "protocols/channels/component_pair.hpp"
#include "protocols/channels/control.hpp"
#include "protocols/channels/flow.hpp"
#include "protocols/channels/send_queue.hpp"

namespace odeon::qos::detail {

/// What the channels of one set share.
struct channel_commons {
  channel_commons(const registry& types, fabric::buffer_pool& buffers, channel_set_options chosen)
      : options{std::move(chosen)}, pool{buffers}, control{types, options, pool} {}

  channel_set_options options;
  fabric::buffer_pool& pool;
  control_line control;
  std::vector<channel_event> events;
  /// The channels that have not ended.
  std::size_t living = 0;
};

/// A base, so that the settings are there before the halves that refer to them.
struct channel_identity {
  channel_id id;
  attributes settings;
};

/// One end of a channel: its life, and what every type of delivery has in common.
class channel_end final : public channel_identity, public component_pair {
 public:
  /// The settings are checked. Throws what the component's makers throw.
  channel_end(channel_identity identity, const component& type, channel_commons& commons);

  /// One of these comes first: it asks the peer, or accepts what the peer has asked.
  void ask(std::uint64_t purpose);
  void accept(const control_message& request);
  /// Any other control message. Throws `errc::malformed`.
  void hear(const control_message& heard);

  result<> send(std::uint64_t token, std::uint64_t label, fabric::buffer&& payload, time_point now,
                time_point deadline);
  bool cancel(std::uint64_t token);
  void close() noexcept { is_closing_ = true; }
  void consumed(std::size_t size) noexcept { held_.release(size); }
  void handled(std::uint64_t receipt, bool was_delivered);
  /// Ends it at once, and tells the peer nothing.
  void abort(errc code, std::string_view why);

  /// Does all that is due but for writing records.
  void advance(time_point now);
  /// Appends all the data that fits, and returns whether there was any. Only while open.
  bool write(wire_writer& frame, time_point now);

  [[nodiscard]] std::int64_t priority() const noexcept { return priority_; }
  [[nodiscard]] bool is_open() const noexcept { return stage_ == stage::open; }
  [[nodiscard]] bool has_ended() const noexcept { return stage_ == stage::ended; }
  /// When `advance` has work, or, if it may write, one of its halves.
  [[nodiscard]] time_point due(bool may_write) const noexcept;
  /// Whether nothing runs at this end, and it awaits no answer of the peer's set.
  [[nodiscard]] bool is_at_rest() const noexcept;
  /// The same, with no send and no close unfinished.
  [[nodiscard]] bool is_idle() const noexcept;
  [[nodiscard]] channel_statistics statistics() const noexcept;

  /// Whether it is among its set's active channels.
  bool is_listed = false;

 private:
  enum class stage : std::uint8_t { opening, open, ended };

  void released(std::uint64_t send) override { sends_.release(send); }
  void completed(std::uint64_t send) override;
  void failed(std::uint64_t send, const error& cause) override;
  void deliver(std::uint64_t label, fabric::buffer&& payload, std::uint64_t receipt) override;

  void begin(const control_message& greeting) noexcept;
  [[nodiscard]] bool may_start() const noexcept;
  void start_sends(time_point now);
  [[nodiscard]] bool owes_tally() const noexcept;
  [[nodiscard]] bool owes_close() const noexcept;
  void end(result<> outcome);

  /// Fails a send for a reason of the channel's.
  void withdraw(std::uint64_t send, errc code, std::string_view why);
  void report_failure(std::uint64_t send, errc code, std::string_view why);
  [[nodiscard]] std::string excess(std::size_t size) const;
  [[nodiscard]] error failure(errc code, std::string_view operation, std::string_view why) const;

  channel_commons& commons_;
  std::int64_t priority_;
  duration time_allowed_;
  /// Whether messages may be lost though no send fails.
  bool is_lossy_;
  std::size_t peers_max_message_ = ~std::size_t{0};

  stage stage_ = stage::opening;
  bool is_closing_ = false;
  bool has_said_close_ = false;
  bool has_heard_close_ = false;

  send_queue sends_;
  spent_credit spent_;
  held_credit held_;
  pacer pace_;
  channel_statistics counted_;
};

}  // namespace odeon::qos::detail
