#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace odeon::qos {

/// A link's operations that wait for the peer's answer. Each is known by a token of 56 bits, which
/// is valid once: a late, repeated or invented one finds nothing.
template <class Operation>
class pending_table {
 public:
  std::uint64_t add(Operation operation) { return emplace(std::move(operation)); }

  /// Makes the operation in its slot. A copy of one that was just made would stall the processor.
  template <class... Parts>
  [[gnu::always_inline]] std::uint64_t emplace(Parts&&... parts) {
    if (first_free_ == none) [[unlikely]]
      grow();
    const std::uint32_t index = first_free_;
    slot& taken = slots_[index];
    taken.operation.emplace(std::forward<Parts>(parts)...);
    first_free_ = taken.next_free;
    return std::uint64_t{taken.generation} << 32 | index;
  }

  /// Null unless that token is valid.
  [[gnu::always_inline]] [[nodiscard]] Operation* find(std::uint64_t token) noexcept {
    const auto index = static_cast<std::uint32_t>(token);
    if (index >= size_) return nullptr;
    slot& found = slots_[index];
    return found.operation && found.generation == token >> 32 ? &*found.operation : nullptr;
  }

  /// For a valid token.
  [[gnu::always_inline]] void erase(std::uint64_t token) noexcept {
    const auto index = static_cast<std::uint32_t>(token);
    slot& found = slots_[index];
    found.operation.reset();
    found.generation = (found.generation + 1) & 0xff'ffff;
    found.next_free = std::exchange(first_free_, index);
  }

  std::optional<Operation> take(std::uint64_t token) {
    Operation* const found = find(token);
    if (found == nullptr) return std::nullopt;
    std::optional<Operation> taken{std::in_place, std::move(*found)};
    erase(token);
    return taken;
  }

  /// Calls `visit(token, operation)`, which may `take` that token.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t index = 0; index < slots_.size(); ++index)
      if (const slot& each = slots_[index]; each.operation)
        visit(std::uint64_t{each.generation} << 32 | index, *each.operation);
  }

 private:
  struct slot {
    std::optional<Operation> operation;
    std::uint32_t generation;
    std::uint32_t next_free;
  };

  static constexpr std::uint32_t none = ~std::uint32_t{0};

  [[gnu::noinline]] void grow() {
    slots_.push_back({std::nullopt, 0, none});
    first_free_ = size_++;
  }

  std::vector<slot> slots_;
  std::uint32_t size_ = 0;
  std::uint32_t first_free_ = none;
};

}  // namespace odeon::qos
