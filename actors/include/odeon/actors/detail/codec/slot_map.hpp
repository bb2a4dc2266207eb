#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <unordered_map>
#include <utility>

namespace odeon::detail {

/// A map whose keys in use are each found in one slot, which the low bits of `Hash` name. A key
/// that has lost its slot to another is looked for in a hash table, and takes the slot back.
template <class Key, class Value, class Hash = std::hash<Key>, std::size_t Slots = 128>
class slot_map {
  using table = std::unordered_map<Key, Value, Hash>;
  using entry = typename table::value_type;

 public:
  /// Null if there is none. The second leaves the slots alone, so several threads may call it.
  [[gnu::always_inline]] [[nodiscard]] Value* find(const Key& key) {
    entry* const known = slots_[slot_of(key)];
    return known != nullptr && known->first == key ? &known->second : find_in_table(key);
  }
  [[gnu::always_inline]] [[nodiscard]] const Value* find(const Key& key) const {
    const entry* const known = slots_[slot_of(key)];
    return known != nullptr && known->first == key ? &known->second : find_in_table(key);
  }

  /// Keeps the value that the key has already. A value never moves.
  Value& add(const Key& key, Value value) {
    return (slots_[slot_of(key)] = &*table_.try_emplace(key, std::move(value)).first)->second;
  }

  /// For a key that it has.
  Value take(const Key& key) {
    forget(key);
    return std::move(table_.extract(key).mapped());
  }

  void erase_if(const auto& is_unwanted) {
    std::erase_if(table_, [&](const entry& each) {
      const bool goes = is_unwanted(each);
      if (goes) forget(each.first);
      return goes;
    });
  }

  [[nodiscard]] table take_all() {
    slots_ = {};
    return std::exchange(table_, {});
  }

  [[nodiscard]] const table& all() const noexcept { return table_; }

 private:
  static std::size_t slot_of(const Key& key) noexcept { return Hash{}(key) % Slots; }

  [[gnu::noinline]] Value* find_in_table(const Key& key) {
    const auto found = table_.find(key);
    return found != table_.end() ? &(slots_[slot_of(key)] = &*found)->second : nullptr;
  }

  [[gnu::noinline]] const Value* find_in_table(const Key& key) const {
    const auto found = table_.find(key);
    return found != table_.end() ? &found->second : nullptr;
  }

  void forget(const Key& key) noexcept {
    entry*& known = slots_[slot_of(key)];
    if (known != nullptr && known->first == key) known = nullptr;
  }

  std::array<entry*, Slots> slots_{};
  table table_;
};

}  // namespace odeon::detail
