#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"

namespace kv {

inline std::size_t hash_of(std::string_view key) noexcept {
  return std::hash<std::string_view>{}(key);
}

/// Keys and their values, with linear probing. A look-up touches one slot and one block, and
/// `prefetch` lets those of a whole batch miss the cache side by side.
class table {
 public:
  /// The value lasts until the next change.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const noexcept;
  void put(std::string_view key, std::string_view value);
  /// Gives whether it was there.
  bool erase(std::string_view key) noexcept;

  /// For the keys of those records.
  void prefetch(std::string_view records) const;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::vector<std::string> keys() const;

 private:
  struct slot {
    [[nodiscard]] std::string_view key() const noexcept { return {bytes.get(), key_size}; }

    std::unique_ptr<char[]> bytes;  ///< The key, then the value. Null if the slot is free.
    std::size_t hash = 0;
    std::uint32_t key_size = 0;
    std::uint32_t value_size = 0;
  };

  /// From the upper bits, since the lower ones have picked the shard.
  [[nodiscard]] std::size_t home_of(std::size_t hash) const noexcept { return hash >> shift_; }
  [[nodiscard]] std::size_t after(std::size_t at) const noexcept {
    return (at + 1) & (slots_.size() - 1);
  }
  /// Where the key is, or else would go.
  [[nodiscard]] std::size_t place_of(std::string_view key, std::size_t hash) const noexcept;
  void grow();

  std::vector<slot> slots_ = std::vector<slot>(2);
  int shift_ = 63;
  std::size_t size_ = 0;
};

}  // namespace kv
