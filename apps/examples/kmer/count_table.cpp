#include "count_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>
#include <vector>

namespace kmer {
namespace {

constexpr int first_bits = 11;  // 128 KiB
/// Below 32 MiB, time is dearer than memory: quadrupling moves a third as many keys as doubling.
constexpr int small_bits = 19;
/// Of six. Any fuller, and most keys overflow.
constexpr std::size_t keys_per_bucket = 5;
/// How many keys ahead to fetch buckets: enough to cover the latency of memory.
constexpr std::size_t lookahead = 32;
/// The bucket that takes the overflow is fetched later, when its page is already in the TLB.
constexpr std::size_t overflow_lookahead = 12;
/// How many keys are added between two looks at the room that is left.
constexpr std::size_t group_size = 1024;

}  // namespace

/// Compares every slot, since where to stop is a branch that cannot be predicted. The key 0 also
/// matches the empty slots, and the first of those is where it belongs.
inline std::uint32_t count_table::bucket::slot_for(std::uint64_t key) const noexcept {
  std::uint32_t matches = 1U << used;
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    matches |= static_cast<std::uint32_t>(keys[slot] == key) << slot;
  }
  return static_cast<std::uint32_t>(std::countr_zero(matches));
}

count_table::count_table() : count_table{first_bits} {}

count_table::count_table(int bits) : buckets_{nullptr, {sizeof(bucket) << bits}}, bits_{bits} {
  void* zeros = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc{};
  buckets_.reset(static_cast<bucket*>(zeros));
  // On small pages nearly every key also misses the TLB. Refused advice costs only speed.
  madvise(zeros, bytes(), MADV_HUGEPAGE);
  // A bucket is read before it is written, which would fault each page in twice.
  madvise(zeros, bytes(), MADV_POPULATE_WRITE);
}

void count_table::unmapper::operator()(bucket* first) const noexcept {
  munmap(first, bytes);
}

std::span<count_table::bucket> count_table::buckets() const noexcept {
  return {buckets_.get(), std::size_t{1} << bits_};
}

void count_table::add(std::span<const std::uint64_t> keys) {
  while (!keys.empty()) {
    const auto group = keys.first(std::min(keys.size(), group_size));
    if (distinct_ + group.size() > keys_per_bucket * buckets().size()) grow();
    const std::span<bucket> table = buckets();
    const int shift = 64 - bits_;
    std::size_t fresh = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i + lookahead < keys.size()) {
        __builtin_prefetch(&table[keys[i + lookahead] >> shift], 1);
        __builtin_prefetch(&table[keys[i + overflow_lookahead] >> shift] + 1, 1);
      }
      const std::uint64_t key = keys[i];
      std::size_t at = key >> shift;
      std::uint32_t slot = 0;
      while ((slot = table[at].slot_for(key)) == slots) at = (at + 1) & (table.size() - 1);
      bucket& line = table[at];
      fresh += slot == line.used ? 1 : 0;
      line.keys[slot] = key;
      line.counts[slot] =
          static_cast<std::uint16_t>(std::min<int>(line.counts[slot] + 1, max_count));
      line.used = std::max(line.used, slot + 1);
    }
    distinct_ += fresh;
    keys = keys.subspan(group.size());
  }
}

/// Buckets are in the order of their keys, so this walks both tables from front to back.
void count_table::grow() {
  count_table larger{bits_ + (bits_ < small_bits ? 2 : 1)};
  const std::span<bucket> table = larger.buckets();
  for (const bucket& old : buckets()) {
    for (std::uint32_t slot = 0; slot < old.used; ++slot) {
      std::size_t at = old.keys[slot] >> (64 - larger.bits_);
      while (table[at].used == slots) at = (at + 1) & (table.size() - 1);
      bucket& line = table[at];
      line.keys[line.used] = old.keys[slot];
      line.counts[line.used++] = old.counts[slot];
    }
  }
  larger.distinct_ = distinct_;
  *this = std::move(larger);
}

histogram count_table::tally() const {
  // A row for each slot, or else every increment would wait for the one before.
  std::vector<std::array<std::uint64_t, slots>> rows(max_count + 1);
  for (const bucket& line : buckets()) {
    for (std::uint32_t slot = 0; slot < slots; ++slot) ++rows[line.counts[slot]][slot];
  }
  histogram result;
  for (std::uint32_t count = 1; count <= max_count; ++count) {
    for (const std::uint64_t keys : rows[count]) {
      if (keys > 0) result[count] += keys;
    }
  }
  return result;
}

}  // namespace kmer
