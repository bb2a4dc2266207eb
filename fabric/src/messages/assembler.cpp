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
    message.receive = matches_.claim(from, piece.label);
  } else if (piece.label != message.label || piece.remaining != message.size - message.arrived) {
    return error{errc::malformed, "it sent a packet that does not continue its message"};
  }

  try {
    append(message, piece.payload);
  } catch (const std::bad_alloc&) {
    return error{errc::unavailable,
                 fmt::format("there is no memory for its message of {} bytes", message.size)};
  }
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

void assembler::append(partial& message, bytes payload) {
  const std::size_t at = message.arrived;
  if (!message.receive) {
    if (at == 0) message.data = pool_.take(std::min(message.size, most_taken_on_trust));
    message.data.resize(at + payload.size());
    copy_bytes(payload, message.data.data() + at);
  } else if (const std::span<std::byte> into = message.receive->into; at < into.size()) {
    copy_bytes(payload.first(std::min(payload.size(), into.size() - at)), &into[at]);
  }
  message.arrived += payload.size();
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
