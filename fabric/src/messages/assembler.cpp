#include "messages/assembler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "base/copy.hpp"

namespace odeon::fabric {
namespace {

/// A size is only the peer's claim. Beyond this, memory is taken as the bytes really come.
constexpr std::size_t most_taken_on_trust = std::size_t{16} << 20;

}  // namespace

result<> assembler::check_size(std::uint64_t size) const {
  if (size <= max_message_) return {};
  return error{errc::too_large,
               fmt::format("it sent {} bytes, above the limit of {}", size, max_message_)};
}

result<> assembler::add_part(peer_id from, const packet& piece) {
  if (piece.remaining > max_message_) return check_size(piece.remaining);
  if (piece.payload.empty() || piece.payload.size() > piece.remaining)
    return error{errc::malformed, "it sent a packet that does not fit its message"};

  const auto [entry, is_first] = partials_.try_emplace(from);
  partial& message = entry->second;
  if (is_first) {
    message.label = piece.label;
    message.size = piece.remaining;
  } else if (piece.label != message.label || piece.remaining != message.size - message.arrived) {
    return error{errc::malformed, "it sent a packet that does not continue its message"};
  }

  return extend(entry, piece.payload.size(), [&](std::span<std::byte> place) {
    copy_bytes(piece.payload.first(std::min(piece.payload.size(), place.size())), place.data());
    return piece.payload.size();
  });
}

bool assembler::has_place_for(peer_id from, const packet& start) {
  if (partials_.contains(from)) return true;
  const std::optional<posted_receive> receive = matches_.claim(from, start.label);
  if (receive) partials_[from] = {start.label, start.remaining, 0, receive, {}};
  return receive.has_value();
}

result<> assembler::land(peer_id from, byte_source& source) {
  const auto entry = partials_.find(from);
  odeon::detail::check(entry != partials_.end(), "a message that lands has begun");
  return extend(entry, 1, [&](std::span<std::byte> place) { return source.read(place); });
}

template <class Fill>
result<> assembler::extend(partial_map::iterator entry, std::size_t least, Fill fill) {
  const peer_id from = entry->first;
  partial& message = entry->second;
  try {
    message.arrived += fill(next_place(from, message, least));
  } catch (const std::bad_alloc&) {
    return error{errc::unavailable,
                 fmt::format("there is no memory for its message of {} bytes", message.size)};
  }
  if (!message.receive) message.data.resize(message.arrived);
  if (message.arrived < message.size) return {};

  partial whole = std::move(message);
  partials_.erase(entry);
  if (whole.receive) {
    whole.receive->complete(from, whole.label, whole.size);
  } else {
    matches_.deliver(from, whole.label, std::move(whole.data));
  }
  return {};
}

std::span<std::byte> assembler::next_place(peer_id from, partial& message, std::size_t least) {
  const std::size_t at = message.arrived;
  // A receive that comes after the message has begun still spares the copy of its rest.
  if (!message.receive) message.receive = matches_.claim(from, message.label);
  if (!message.receive) {
    if (at == 0) message.data = pool_.take(std::min(message.size, most_taken_on_trust));
    message.data.reserve(at + least);
    return {message.data.data() + at, std::min(message.data.capacity(), message.size) - at};
  }
  const std::span<std::byte> into = message.receive->into;
  if (const buffer early = std::move(message.data); early.size() != 0)
    copy_bytes(early.view().first(std::min(early.size(), into.size())), into.data());
  return into.subspan(std::min(at, into.size()));
}

void assembler::abandon(peer_id from, const error& cause) {
  const auto entry = partials_.extract(from);
  if (entry.empty()) return;
  if (const partial& message = entry.mapped(); message.receive)
    message.receive->fail(from, message.label, cause);
}

void assembler::abandon_all(const error& cause) {
  while (!partials_.empty()) abandon(partials_.begin()->first, cause);
}

}  // namespace odeon::fabric
