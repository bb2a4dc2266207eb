#include "odeon/runtime/array_index.hpp"

#include "odeon/actors/detail/scheduler/dice.hpp"

namespace odeon {

int by_block(const array_index& at, const array_shape& shape, int ranks) noexcept {
  return static_cast<int>(shape.number_of(at) * ranks / shape.size());
}

int by_cycle(const array_index& at, const array_shape& shape, int ranks) noexcept {
  return static_cast<int>(shape.number_of(at) % ranks);
}

int by_hash(const array_index& at, const array_shape& shape, int ranks) noexcept {
  detail::dice scatter{static_cast<std::uint64_t>(shape.number_of(at))};
  return static_cast<int>(scatter.below(static_cast<std::uint64_t>(ranks)));
}

}  // namespace odeon
