#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

namespace kmer {

/// Counts stop here, as in `jellyfish histo`, whose last line gathers all above 10,000.
inline constexpr std::uint16_t max_count = 10'001;

/// For each count that occurs, how many distinct k-mers have it.
using histogram = std::map<std::uint32_t, std::uint64_t>;

/// Counts keys whose high bits are spread evenly. It grows with the distinct keys alone.
class count_table {
 public:
  count_table();

  /// Throws `std::bad_alloc`.
  void add(std::span<const std::uint64_t> keys);

  [[nodiscard]] histogram tally() const;

  [[nodiscard]] std::size_t distinct() const noexcept { return distinct_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return buckets_.get_deleter().bytes; }

 private:
  static constexpr std::uint32_t slots = 6;

  /// One cache line, so a key costs one miss. It fills from the front, and overflows into the next.
  struct alignas(64) bucket {
    std::array<std::uint64_t, slots> keys;
    std::array<std::uint16_t, slots> counts;
    std::uint32_t used;

    /// Where `key` is, or else the first free slot, or else `slots`.
    [[nodiscard]] std::uint32_t slot_for(std::uint64_t key) const noexcept;
  };

  struct unmapper {
    std::size_t bytes;
    void operator()(bucket* first) const noexcept;
  };

  explicit count_table(int bits);

  [[nodiscard]] std::span<bucket> buckets() const noexcept;
  void grow();

  std::unique_ptr<bucket, unmapper> buckets_;
  int bits_;  ///< The table has `2^bits_` buckets, and a key's first `bits_` bits pick one.
  std::size_t distinct_ = 0;
};

}  // namespace kmer
