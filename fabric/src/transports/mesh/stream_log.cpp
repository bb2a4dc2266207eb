#include "transports/mesh/stream_log.hpp"

#include <algorithm>

#include "base/copy.hpp"

namespace odeon::fabric::mesh {
namespace {

/// Short frames share a buffer. A new one is as large as the log, within these bounds, so that an
/// idle peer costs little and a burst takes few.
constexpr std::size_t least_shared_buffer = 256;
constexpr std::size_t most_shared_buffer = std::size_t{64} << 10;

}  // namespace

void stream_log::make_room(buffer_pool& pool, std::size_t size) {
  if (pieces_.empty() || pieces_.back().owned.capacity() - pieces_.back().owned.size() < size) {
    buffer room =
        pool.take(std::max(size, std::clamp(copied_, least_shared_buffer, most_shared_buffer)));
    room.resize(0);
    pieces_.push({end_, std::move(room), {}});
  }
  pieces_.make_room();
}

// NOLINTNEXTLINE(bugprone-exception-escape): `make_room` has reserved it.
void stream_log::copy(bytes part) noexcept {
  buffer& last = pieces_.back().owned;
  const std::size_t before = last.size();
  last.resize(before + part.size());
  copy_bytes(part, last.data() + before);
  copied_ += part.size();
  end_ += part.size();
}

// NOLINTNEXTLINE(bugprone-exception-escape): `make_room` has reserved it.
void stream_log::borrow(bytes part) noexcept {
  pieces_.push({end_, {}, part});
  end_ += part.size();
  ++loans_;
}

std::span<bytes> stream_log::next_unsent(std::span<bytes> parts, std::size_t most) const noexcept {
  if (sent_ == end_) return {};
  std::uint64_t number = pieces_.next() - 1;
  while (pieces_[number].start > sent_) --number;
  std::size_t count = 0;
  for (std::uint64_t at = sent_; at != end_ && count < parts.size() && most != 0; ++number) {
    const bytes rest = pieces_[number].view().subspan(at - pieces_[number].start);
    const bytes taken = parts[count++] = rest.first(std::min(rest.size(), most));
    at += taken.size();
    most -= taken.size();
  }
  return parts.first(count);
}

bool stream_log::confirm(std::uint64_t received) noexcept {
  if (received > sent_) return false;
  confirmed_ = std::max(confirmed_, received);
  for (; !pieces_.empty(); pieces_.pop()) {
    piece& oldest = pieces_.front();
    if (oldest.start + oldest.view().size() > confirmed_) break;
    if (!oldest.lent.empty()) ++returned_;
    copied_ -= oldest.owned.size();
    oldest = {};
  }
  return true;
}

bool stream_log::rewind(std::uint64_t received) noexcept {
  if (received < confirmed_ || received > end_) return false;
  sent_ = received;
  return confirm(received);
}

void stream_log::clear() noexcept {
  pieces_ = odeon::detail::numbered_queue<piece>{};
  confirmed_ = sent_ = end_;
  copied_ = 0;
  loans_ = returned_;
}

}  // namespace odeon::fabric::mesh
