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
  std::uint64_t add(Operation operation) {
    if (first_free_ == slots_.size()) slots_.push_back({std::nullopt, 0, first_free_ + 1});
    const std::uint32_t index = first_free_;
    slot& taken = slots_[index];
    first_free_ = taken.next_free;
    taken.operation.emplace(std::move(operation));
    return std::uint64_t{taken.generation} << 32 | index;
  }

  std::optional<Operation> take(std::uint64_t token) {
    const auto index = static_cast<std::uint32_t>(token);
    if (index >= slots_.size()) return std::nullopt;
    slot& found = slots_[index];
    if (!found.operation || found.generation != token >> 32) return std::nullopt;
    found.generation = (found.generation + 1) & 0xff'ffff;
    found.next_free = std::exchange(first_free_, index);
    std::optional<Operation> taken = std::move(found.operation);
    found.operation.reset();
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

  std::vector<slot> slots_;
  std::uint32_t first_free_ = 0;
};

}  // namespace odeon::qos
