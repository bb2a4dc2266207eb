// What the rows `post-scatter` and `rpc-scatter` share: a table that is spread over all ranks, and
// the random places that each rank updates or reads in it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace bench {

/// The words of the table on each rank.
inline constexpr std::uint64_t table_words = 1 << 16;
/// How many operations a rank starts before it waits for any.
inline constexpr std::size_t scatter_round = 1000;

using table = std::vector<std::uint64_t>;

struct table_place {
  int rank;
  std::uint64_t word;
};

/// A linear congruential sequence, which costs both sides about a nanosecond a place.
class random_places {
 public:
  random_places(int rank, int ranks) noexcept
      : state_{static_cast<std::uint64_t>(rank)}, ranks_{static_cast<std::uint64_t>(ranks)} {}

  table_place next() noexcept {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return {static_cast<int>((state_ >> 48) * ranks_ >> 16), (state_ >> 32) % table_words};
  }

 private:
  std::uint64_t state_;
  std::uint64_t ranks_;
};

/// What that place holds in a table that is only read.
constexpr std::uint64_t value_at(table_place place) noexcept {
  return static_cast<std::uint64_t>(place.rank) * table_words + place.word;
}

inline table table_to_read(int rank) {
  table words(table_words);
  std::iota(words.begin(), words.end(), value_at({rank, 0}));
  return words;
}

/// The sum of `value_at` over all the increments that a rank's part has had.
inline std::uint64_t sum_of_increments(const table& counts, int rank) {
  std::uint64_t sum = 0;
  for (std::uint64_t word = 0; word < table_words; ++word)
    sum += counts[word] * value_at({rank, word});
  return sum;
}

/// The same sum over the first `count` places that a rank draws.
inline std::uint64_t sum_of_places(int rank, int ranks, std::uint64_t count) {
  random_places places{rank, ranks};
  std::uint64_t sum = 0;
  for (; count > 0; --count) sum += value_at(places.next());
  return sum;
}

}  // namespace bench
