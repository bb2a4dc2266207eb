#include "transports/tcp/stream_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace odeon::fabric::tcp {
namespace {

bytes take_up_to(bytes& input, std::uint64_t most) noexcept {
  const bytes taken = input.first(std::min<std::uint64_t>(most, input.size()));
  input = input.subspan(taken.size());
  return taken;
}

}  // namespace

bool stream_reader::feed(bytes input, peer_id from, packet_sink& sink) {
  if (preamble_size_ < preamble.size() && !take_preamble(input, from, sink)) [[unlikely]]
    return false;
  while (!input.empty())
    if (!(awaited_ == 0 ? take_header(input, from, sink) : take_rest(input, from, sink)))
      return false;
  return true;
}

bool stream_reader::take_preamble(bytes& input, peer_id from, packet_sink& sink) {
  for (const std::byte each : take_up_to(input, preamble.size() - preamble_size_)) {
    const auto found = std::to_integer<std::uint8_t>(each);
    if (found == preamble[preamble_size_++]) continue;
    if (preamble_size_ < preamble.size()) {
      sink.lose(from, errc::malformed, "it does not speak Odeon's protocol");
    } else {
      sink.lose(from, errc::malformed,
                fmt::format("it speaks version {} of Odeon's TCP format, and this is version {}",
                            found, preamble.back()));
    }
    return false;
  }
  return true;
}

bool stream_reader::take_header(bytes& input, peer_id from, packet_sink& sink) {
  const bytes part = take_up_to(input, sizeof header_ - header_size_);
  std::memcpy(reinterpret_cast<std::byte*>(&header_) + header_size_, part.data(), part.size());
  header_size_ = (header_size_ + part.size()) % sizeof header_;
  if (header_size_ != 0) return true;

  if (header_.label == reserved_tag && header_.size > largest_packet) [[unlikely]] {
    sink.lose(from, errc::malformed, "it sent a one-sided message that fits no packet");
    return false;
  }
  if (header_.size <= input.size()) [[likely]]
    return sink.deliver(from, {header_.label, header_.size, take_up_to(input, header_.size)});
  awaited_ = header_.size;
  return sink.foresee(from, header_.label, header_.size);
}

bool stream_reader::take_rest(bytes& input, peer_id from, packet_sink& sink) {
  const packet piece{header_.label, awaited_, take_up_to(input, awaited_)};
  awaited_ -= piece.payload.size();
  if (header_.label != reserved_tag) return sink.deliver(from, piece);

  one_sided_.resize(header_.size);
  std::ranges::copy(piece.payload, one_sided_.data() + (header_.size - piece.remaining));
  if (awaited_ != 0) return true;
  const buffer whole = std::move(one_sided_);
  return sink.deliver(from, {reserved_tag, whole.size(), whole.view()});
}

}  // namespace odeon::fabric::tcp
