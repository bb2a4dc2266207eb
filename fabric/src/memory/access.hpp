#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "odeon/fabric/memory.hpp"

namespace odeon::fabric {

/// What the owner of a region says to an access. The numbers cross the wire.
enum class access_status : std::uint8_t {
  allowed,
  unknown_key,
  out_of_bounds,
  misaligned,
  senseless
};

/// Only for a refusal.
[[gnu::cold]] inline error error_of(access_status refusal) {
  switch (refusal) {
    case access_status::unknown_key:
      return {errc::invalid_argument, "no region with that key is registered there"};
    case access_status::out_of_bounds:
      return {errc::out_of_bounds, "it reaches beyond the region"};
    case access_status::misaligned:
      return {errc::invalid_argument, "the word is not aligned"};
    default:
      return {errc::invalid_argument, "the pattern or step makes no sense"};
  }
}

[[nodiscard]] inline bool is_known(const atomic_step& step) noexcept {
  return step.type <= atomic_type::float64 && step.action <= atomic_action::bit_xor;
}

[[nodiscard]] inline access_status judge(std::uint64_t region_size, std::uint64_t offset,
                                         std::uint64_t extent) noexcept {
  return offset <= region_size && extent <= region_size - offset ? access_status::allowed
                                                                 : access_status::out_of_bounds;
}

/// Takes the step, if that is allowed.
[[nodiscard]] inline access_status update_word(std::span<std::byte> memory, std::uint64_t offset,
                                               const atomic_step& step,
                                               std::uint64_t& before) noexcept {
  if (!is_known(step)) return access_status::senseless;
  const std::size_t width = step.type <= atomic_type::uint32 ? 4 : 8;
  if (judge(memory.size(), offset, width) != access_status::allowed)
    return access_status::out_of_bounds;
  std::byte* const word = memory.data() + offset;
  if (reinterpret_cast<std::uintptr_t>(word) % width != 0) return access_status::misaligned;
  before = step.apply(word);
  return access_status::allowed;
}

}  // namespace odeon::fabric
