#pragma once

// A fragment as a message: each stripe's description, and for a write its elements as stored.

#include <cstdint>
#include <functional>
#include <optional>

#include "odeon/fabric/buffer.hpp"
#include "select/convert.hpp"
#include "select/fragments.hpp"

namespace odeon::io::detail {

struct packed_stripe {
  /// From the start of its window.
  std::uint32_t offset;
  std::uint32_t length;
  std::uint32_t count;
  std::uint32_t stride;
};

/// A stripe's runs in the memory of its request.
inline runs_at<std::byte> in_memory(const request& owner, const stripe& runs) noexcept {
  return {owner.memory + runs.memory * size_of(owner.type), {owner.type}, runs.step};
}

inline runs_at<const std::byte> as_source(const runs_at<std::byte>& runs) noexcept {
  return {runs.first, runs.format, runs.stride};
}

/// Appends to `out`, and joins runs that touch. Returns how many stripes that leaves.
std::uint64_t pack(const fragmented_requests& requests, const fragment& part,
                   const encoding& stored, bool with_elements, fabric::buffer& out);

struct packed_size {
  std::uint64_t bytes;
  std::uint64_t stripes;
};

/// The same with the elements. Nothing if they do not fit, as a fragment's `cost` is an estimate.
std::optional<packed_size> try_pack(const fragmented_requests& requests, const fragment& part,
                                    const encoding& stored, std::span<std::byte> room);

/// Calls `visit(stripe, its elements)` for what `pack` made of the window that starts at `base`.
/// `element_size` is 0 if it has no elements. Throws `errc::malformed` for a stripe that is cut
/// short or leaves `allowed`.
void unpack(fabric::bytes message, std::uint64_t base, const interval& allowed,
            std::size_t element_size,
            const std::function<void(const stripe&, const std::byte*)>& visit);

}  // namespace odeon::io::detail
