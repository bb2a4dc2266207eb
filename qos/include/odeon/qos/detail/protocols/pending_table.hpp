#pragma once

#include <cstdint>
#include <memory>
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
    const std::uint64_t before = taken.word;
    std::construct_at(&taken.operation, std::forward<Parts>(parts)...);
    first_free_ = static_cast<std::uint32_t>(before);
    return taken.word = (before & generation_bits) | index;
  }

  /// Null unless that token is valid.
  [[gnu::always_inline]] [[nodiscard]] Operation* find(std::uint64_t token) noexcept {
    const auto index = static_cast<std::uint32_t>(token);
    return index < size_ && slots_[index].word == token ? &slots_[index].operation : nullptr;
  }

  /// For a valid token.
  [[gnu::always_inline]] void erase(std::uint64_t token) noexcept {
    const auto index = static_cast<std::uint32_t>(token);
    slot& found = slots_[index];
    std::destroy_at(&found.operation);
    found.word = free_bit | ((found.word + one_generation) & generation_bits) |
                 std::exchange(first_free_, index);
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
      if (const slot& each = slots_[index]; each.is_used()) visit(each.word, each.operation);
  }

 private:
  static constexpr std::uint64_t one_generation = std::uint64_t{1} << 32;
  static constexpr std::uint64_t generation_bits = 0xff'ffff * one_generation;
  static constexpr std::uint64_t free_bit = std::uint64_t{1} << 63;
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  struct slot {
    slot() noexcept {}  // NOLINT(*-member-init, *-equals-default): a free one has no operation.
    slot(slot&& other) noexcept : word{other.word} {
      if (is_used()) std::construct_at(&operation, std::move(other.operation));
    }
    ~slot() {
      if (is_used()) std::destroy_at(&operation);
    }

    [[nodiscard]] bool is_used() const noexcept { return (word & free_bit) == 0; }

    /// Its token: a generation and its own index. A free one has the next free index instead, so it
    /// equals no token that leads here.
    std::uint64_t word = free_bit | none;
    union {
      Operation operation;
    };
  };

  [[gnu::noinline]] void grow() {
    slots_.emplace_back();
    first_free_ = size_++;
  }

  std::vector<slot> slots_;
  std::uint32_t size_ = 0;
  std::uint32_t first_free_ = none;
};

}  // namespace odeon::qos
