#include "memory/responder.hpp"

#include <algorithm>

#include "base/copy.hpp"
#include "memory/runs.hpp"

namespace odeon::fabric {
namespace {

/// Such runs into such a region are taken for parts of a transfer that no cache holds.
constexpr std::size_t long_run = std::size_t{256} << 10;
constexpr std::size_t huge_region = std::size_t{32} << 20;

error senseless_request() {
  return {errc::malformed, "it sent a one-sided request that makes no sense"};
}

/// Takes the axes off `rest`.
std::optional<pattern> read_pattern(const memory_header& request, bytes& rest) noexcept {
  pattern shape{.run = request.first, .axis_count = request.detail};
  if (shape.axis_count > pattern::max_axes || rest.size() < shape.axis_count * sizeof(wire_axis))
    return std::nullopt;
  for (pattern::axis& axis : std::span{shape.axes}.first(shape.axis_count)) {
    wire_axis read;
    std::memcpy(&read, rest.data(), sizeof read);
    rest = rest.subspan(sizeof read);
    axis = {read.count, 0, read.stride};
  }
  return shape;
}

}  // namespace

result<> responder::handle(peer_id from, const memory_header& request, bytes rest) {
  switch (request.kind) {
    case memory_message::put:
    case memory_message::get:
      return move_bytes(from, request, rest);
    case memory_message::update:
      return update(from, request);
    case memory_message::ask: {
      transport& via = *peers_[from].via;
      const bool is_same = std::ranges::equal(rest, std::as_bytes(std::span{via.name()}));
      return regions_.lend(request.region, from, is_same ? via.rdma() : nullptr);
    }
    case memory_message::release:
      regions_.take_back(request.region, from);
      return {};
    default:
      return senseless_request();
  }
}

result<> responder::move_bytes(peer_id from, const memory_header& request, bytes rest) {
  const bool is_put = request.kind == memory_message::put;
  const std::optional<pattern> shape = read_pattern(request, rest);
  if (!shape || rest.size() != (is_put ? request.size : 0)) return senseless_request();
  // An answer is one packet.
  if (!is_put && sizeof request + request.size > peers_[from].via->max_payload())
    return senseless_request();
  const std::uint64_t position = request.second;
  const std::optional<std::uint64_t> size = size_of(*shape);
  if (!size || judge(*size, position, request.size) != access_status::allowed)
    return answer(from, access_status::senseless);

  buffer reply = start_message(pool_, {.kind = memory_message::answer}, is_put ? 0 : request.size);
  const access_status outcome =
      regions_.with(request.region, from, [&](std::span<std::byte> memory) {
        // Each piece is judged by the whole pattern, so one that does not fit changes nothing.
        const access_status fit = judge(memory.size(), request.offset, shape->remote_extent());
        if (fit != access_status::allowed) return fit;
        std::byte* const start = memory.data() + request.offset;
        if (is_put && shape->axis_count == 0 && shape->run >= long_run &&
            memory.size() >= huge_region) {
          odeon::detail::copy_past_cache(start + position, rest.data(), rest.size());
        } else if (is_put) {
          copy_runs(*shape, position, request.size, rest.data(), layout::packed, start,
                    layout::remote);
        } else {
          copy_runs(*shape, position, request.size, start, layout::remote,
                    reply.data() + sizeof(memory_header), layout::packed);
        }
        return fit;
      });
  if (outcome != access_status::allowed) return answer(from, outcome);
  return out_.post_reserved(from, std::move(reply));
}

bool responder::begin_put(peer_id from, const packet& start) {
  static_assert(sizeof(memory_header) <= landing_site::least_offered);
  arriving_put put;
  const memory_header& request = put.request;
  std::memcpy(&put.request, start.payload.data(), sizeof request);
  if (request.kind != memory_message::put || request.detail != 0 ||
      start.remaining != sizeof request + request.size ||
      judge(request.first, request.second, request.size) != access_status::allowed)
    return false;
  const bytes first = start.payload.subspan(sizeof request);
  fill(from, put, [&](std::span<std::byte> place) {
    if (!place.empty()) copy_bytes(first, place.data());
    return first.size();
  });
  arriving_[from] = put;
  return true;
}

result<> responder::land(peer_id from, byte_source& source) {
  arriving_put& put = arriving_.at(from);
  fill(from, put, [&](std::span<std::byte> place) { return source.read(place); });
  if (put.arrived < put.request.size) return {};
  const access_status outcome = put.outcome;
  arriving_.erase(from);
  return answer(from, outcome);
}

template <class Read>
void responder::fill(peer_id from, arriving_put& put, Read read) {
  const memory_header& request = put.request;
  if (put.outcome == access_status::allowed) {
    put.outcome = regions_.with(request.region, from, [&](std::span<std::byte> memory) {
      const access_status fit = judge(memory.size(), request.offset, request.first);
      if (fit == access_status::allowed)
        put.arrived += read(
            memory.subspan(request.offset + request.second, request.size).subspan(put.arrived));
      return fit;
    });
  }
  if (put.outcome != access_status::allowed) put.arrived += read({});
}

result<> responder::update(peer_id from, const memory_header& request) {
  const atomic_step step{request.type, request.action, request.first, request.second};
  std::uint64_t before = 0;
  const access_status outcome =
      regions_.with(request.region, from, [&](std::span<std::byte> memory) {
        return update_word(memory, request.offset, step, before);
      });
  return answer(from, outcome, before);
}

result<> responder::answer(peer_id to, access_status outcome, std::uint64_t value) {
  return out_.post_reserved(to, start_message(pool_, {.kind = memory_message::answer,
                                                      .detail = static_cast<std::uint8_t>(outcome),
                                                      .first = value}));
}

}  // namespace odeon::fabric
