#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "odeon/fabric/memory.hpp"

namespace odeon::fabric {

/// What the owner of a region says to an access. The numbers cross the wire.
enum class verdict : std::uint8_t { allowed, unknown_key, out_of_bounds, misaligned, senseless };

/// Only for a refusal.
[[gnu::cold]] inline error error_of(verdict refusal) {
  switch (refusal) {
    case verdict::unknown_key:
      return {errc::invalid_argument, "no region with that key is registered there"};
    case verdict::out_of_bounds:
      return {errc::out_of_bounds, "it reaches beyond the region"};
    case verdict::misaligned:
      return {errc::invalid_argument, "the word is not aligned"};
    default:
      return {errc::invalid_argument, "the pattern or step makes no sense"};
  }
}

[[nodiscard]] inline bool is_known(const atomic_step& step) noexcept {
  return step.type <= atomic_type::float64 && step.action <= atomic_action::bit_xor;
}

[[nodiscard]] inline verdict judge(std::uint64_t region_size, std::uint64_t offset,
                                   std::uint64_t extent) noexcept {
  return offset <= region_size && extent <= region_size - offset ? verdict::allowed
                                                                 : verdict::out_of_bounds;
}

/// Takes the step, if that is allowed.
[[nodiscard]] inline verdict update_word(std::span<std::byte> memory, std::uint64_t offset,
                                         const atomic_step& step, std::uint64_t& before) noexcept {
  if (!is_known(step)) return verdict::senseless;
  const std::size_t width = step.type <= atomic_type::uint32 ? 4 : 8;
  if (judge(memory.size(), offset, width) != verdict::allowed) return verdict::out_of_bounds;
  std::byte* const word = memory.data() + offset;
  if (reinterpret_cast<std::uintptr_t>(word) % width != 0) return verdict::misaligned;
  before = step.apply(word);
  return verdict::allowed;
}

}  // namespace odeon::fabric
