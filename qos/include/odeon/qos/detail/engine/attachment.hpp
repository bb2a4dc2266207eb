#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <typeinfo>
#include <vector>

#include "odeon/fabric/buffer.hpp"

namespace odeon::detail {

/// Fewer bytes cost less to copy into a record and out of it than a transfer does.
inline constexpr std::size_t smallest_attachment = std::size_t{256} << 10;

/// Contiguous elements that travel beside their record, in a bulk transfer of their own. The record
/// has an empty range in their place.
struct attachment {
  /// That place, as the bytes from its start to the end of the record.
  std::size_t place = 0;
  /// Names the container that the receiver puts them in.
  std::uint64_t container_tag = 0;
  fabric::bytes elements;
  /// Keeps the elements.
  std::shared_ptr<void> owner;
  /// At the receiver the owner is a container, and this is its type.
  const std::type_info* container = nullptr;
};

/// Those of one record, in its order.
using attachment_list = std::vector<attachment>;

inline std::size_t bytes_in(std::span<const attachment> all) noexcept {
  std::size_t sum = 0;
  for (const attachment& each : all) sum += each.elements.size();
  return sum;
}

}  // namespace odeon::detail
