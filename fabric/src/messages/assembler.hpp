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

  /// Whether the message that this packet starts or continues has a place already. If not, it may
  /// as well be added whole.
  [[nodiscard]] bool has_place_for(peer_id from, const packet& start);
  /// Reads more of the peer's unfinished message into its place. It fails as `add` does.
  result<> land(peer_id from, byte_source& source);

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

  using partial_map = std::unordered_map<peer_id, partial>;

  result<> add_part(peer_id from, const packet& piece);
  /// Calls `fill(place)`, which returns how many of the message's next bytes it has put there, or
  /// passed over. The place has room for `least`, unless the message's receive is full before.
  template <class Fill>
  result<> extend(partial_map::iterator entry, std::size_t least, Fill fill);
  /// Throws `std::bad_alloc`.
  std::span<std::byte> next_place(peer_id from, partial& message, std::size_t least);

  matcher& matches_;
  buffer_pool& pool_;
  std::size_t max_message_;
  partial_map partials_;
};

}  // namespace odeon::fabric
