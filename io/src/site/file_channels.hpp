#pragma once

#include <cstdint>

#include "file/file_state.hpp"
#include "file/limits.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"
#include "site/forwarder.hpp"
#include "site/mail.hpp"

namespace odeon::io::detail {

/// The end of one send on a channel.
struct acknowledgement {
  result<> outcome;
  memory_meter::charge held;
  hop_credit used;
};

/// Joins an aggregator to the others of its file, by ACK channels. Whatever arrives goes straight
/// to its mailbox. It belongs to that aggregator, and ranks are those of the file's team.
class file_channels {
 public:
  /// From this size on, a message is worth a link between ranks that share memory.
  static constexpr std::uint64_t large_message = 32 << 10;

  file_channels(const team& ranks, const file_state& file, const file_limits& limits,
                mail_address mailbox);
  file_channels(const file_channels&) = delete;
  file_channels& operator=(const file_channels&) = delete;

  /// Until then, messages wait at the rank.
  [[nodiscard]] subscription listen() const;

  /// A message that has room for a body of that size.
  [[nodiscard]] fabric::buffer draft(const message_header& head, std::size_t size = 0) const;
  /// Two messages to one rank may pass each other.
  void send(int rank, fabric::buffer&& whole, route way = route::sparse);
  /// Whether that many bytes more may be on their way from this rank. An acknowledgement or credit
  /// makes room.
  [[nodiscard]] bool has_room(std::uint64_t size) const noexcept;
  /// It may open the link to a rank of this host.
  [[nodiscard]] bool shares_memory(int rank);

  /// These throw if the send has failed, or the message is malformed.
  void on_acknowledged(acknowledgement& sent);
  void on_piece(const arrival& piece);
  void on_credit(const arrival& credit) { forwarder_.on_credit(credit); }
  /// Whether the forwarding of what has been delivered has left no message on its way to this rank.
  [[nodiscard]] bool is_drained() const noexcept { return forwarder_.is_drained(); }

 private:
  void transmit(departure&& next);

  team ranks_;
  odeon::detail::actor_rank& host_;
  const file_state& file_;
  std::uint64_t most_on_their_way_;
  mail_address mailbox_;
  tag label_;
  forwarder forwarder_;

  /// Of the messages that start at this rank.
  std::uint64_t bytes_unacknowledged_ = 0;
  bool host_lacks_shm_ = false;
};

}  // namespace odeon::io::detail
