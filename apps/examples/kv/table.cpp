#include "table.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace kv {

static_assert(sizeof(std::size_t) == 8, "shift_ starts from a hash of 64 bits");

std::size_t table::place_of(std::string_view key, std::size_t hash) const noexcept {
  std::size_t at = home_of(hash);
  while (slots_[at].bytes && (slots_[at].hash != hash || slots_[at].key() != key)) at = after(at);
  return at;
}

std::optional<std::string_view> table::find(std::string_view key) const noexcept {
  const slot& found = slots_[place_of(key, hash_of(key))];
  if (!found.bytes) return std::nullopt;
  return std::string_view{found.bytes.get() + found.key_size, found.value_size};
}

void table::put(std::string_view key, std::string_view value) {
  if (2 * size_ >= slots_.size()) grow();
  const std::size_t hash = hash_of(key);
  slot& place = slots_[place_of(key, hash)];
  if (!place.bytes || place.value_size != value.size()) {
    auto bytes = std::make_unique_for_overwrite<char[]>(key.size() + value.size());
    std::ranges::copy(key, bytes.get());
    if (!place.bytes) ++size_;
    place = {std::move(bytes), hash, static_cast<std::uint32_t>(key.size()),
             static_cast<std::uint32_t>(value.size())};
  }
  std::ranges::copy(value, place.bytes.get() + key.size());
}

bool table::erase(std::string_view key) noexcept {
  std::size_t hole = place_of(key, hash_of(key));
  if (!slots_[hole].bytes) return false;
  slots_[hole] = {};
  --size_;
  // Later slots move up, unless that would put them before their homes.
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = after(hole); slots_[at].bytes; at = after(at))
    if (((at - home_of(slots_[at].hash)) & mask) >= ((at - hole) & mask))
      slots_[std::exchange(hole, at)] = std::move(slots_[at]);
  return true;
}

void table::grow() {
  std::vector<slot> old = std::exchange(slots_, std::vector<slot>(2 * slots_.size()));
  --shift_;
  for (slot& each : old) {
    if (!each.bytes) continue;
    const std::size_t at = place_of(each.key(), each.hash);
    slots_[at] = std::move(each);
  }
}

void table::prefetch(std::string_view records) const {
  std::array<std::size_t, 64> hashes{};
  while (!records.empty()) {
    std::size_t count = 0;
    for (; count < hashes.size() && !records.empty(); ++count) {
      hashes[count] = hash_of(take_record(records).key);
      __builtin_prefetch(&slots_[home_of(hashes[count])]);
    }
    for (const std::size_t hash : std::span{hashes}.first(count)) {
      std::size_t at = home_of(hash);
      while (slots_[at].bytes && slots_[at].hash != hash) at = after(at);
      const slot& found = slots_[at];
      if (!found.bytes) continue;
      __builtin_prefetch(found.bytes.get());
      __builtin_prefetch(found.bytes.get() + found.key_size + found.value_size);
    }
  }
}

std::vector<std::string> table::keys() const {
  std::vector<std::string> all;
  all.reserve(size_);
  // In the order of their hashes, they would pile up at one end of a table that is still small. An
  // odd stride visits every slot.
  const std::size_t stride = home_of(0x9e37'79b9'7f4a'7c15) | 1;
  for (std::size_t step = 0; step < slots_.size(); ++step)
    if (const slot& each = slots_[step * stride & (slots_.size() - 1)]; each.bytes)
      all.emplace_back(each.key());
  return all;
}

}  // namespace kv
