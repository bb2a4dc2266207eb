#include "extract.hpp"

#include <algorithm>
#include <array>

namespace kmer {
namespace {

constexpr std::uint8_t not_a_base = 4;

/// A base's complement has the code `3 - code`.
constexpr auto base_codes = [] {
  std::array<std::uint8_t, 256> codes{};
  codes.fill(not_a_base);
  codes['A'] = codes['a'] = 0;
  codes['C'] = codes['c'] = 1;
  codes['G'] = codes['g'] = 2;
  codes['T'] = codes['t'] = 3;
  return codes;
}();

/// Each step can be undone, so no two k-mers collide.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits *= 0x9e3779b97f4a7c15;
  bits ^= bits >> 32;
  return bits * 0xd6e8feb86659fd93;
}

/// Uses the key's low half, which leaves its high half evenly spread within a shard's table.
constexpr std::size_t shard_of(std::uint64_t key, std::size_t shards) {
  return ((key & 0xffffffff) * shards) >> 32;
}

}  // namespace

std::vector<batch> extract(std::string_view bases, int k, std::size_t shards) {
  std::vector<batch> batches(shards);
  const std::size_t share = bases.size() / shards;
  for (batch& keys : batches) keys.reserve(share + (share / 8) + 16);

  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - (2 * k));
  const int first_base = 2 * (k - 1);
  std::uint64_t forward = 0;
  std::uint64_t reverse = 0;
  std::int64_t run = 0;
  for (const char base : bases) {
    const std::uint64_t code = base_codes[static_cast<unsigned char>(base)];
    if (code == not_a_base) [[unlikely]] {
      run = 0;
      continue;
    }
    forward = (forward << 2) | code;
    reverse = (reverse >> 2) | ((3 - code) << first_base);
    if (++run < k) continue;
    const std::uint64_t key = scramble(std::min(forward & mask, reverse));
    batches[shard_of(key, shards)].push_back(key);
  }
  return batches;
}

}  // namespace kmer
