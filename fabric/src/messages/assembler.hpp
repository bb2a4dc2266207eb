#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "messages/matcher.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// Checks packets and joins them into messages: straight into the buffer of a waiting receive, or
/// else into one from the pool. It belongs to the driver.
class assembler {
 public:
  assembler(matcher& matches, buffer_pool& pool, std::size_t max_message) noexcept
      : matches_{matches}, pool_{pool}, max_message_{max_message} {}

  /// After a failure, nothing more from that peer can be believed.
  result<> add(peer_id from, const packet& piece) {
    if (piece.remaining == piece.payload.size() && piece.remaining <= max_message_ &&
        (partials_.empty() || !partials_.contains(from))) [[likely]] {
      matches_.deliver(from, piece.label, piece.payload);
      return {};
    }
    return add_part(from, piece);
  }

  /// Whether no message is partly here.
  [[nodiscard]] bool is_idle() const noexcept { return partials_.empty(); }

  /// Fails for a message above the limit.
  result<> check_size(std::uint64_t size) const;

  /// Drops the peer's unfinished message, and fails the receive that it was filling.
  void abandon(peer_id from, const error& cause);
  void abandon_all(const error& cause);

 private:
  struct partial {
    tag label = 0;
    std::size_t size = 0;
    std::size_t arrived = 0;
    std::optional<posted_receive> receive;
    buffer data;
  };

  result<> add_part(peer_id from, const packet& piece);
  void append(partial& message, bytes payload);

  matcher& matches_;
  buffer_pool& pool_;
  std::size_t max_message_;
  std::unordered_map<peer_id, partial> partials_;
};

}  // namespace odeon::fabric
