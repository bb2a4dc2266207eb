#pragma once

// Calls each collective with drawn arguments, and compares what it gives with a serial model.

#include <numeric>
#include <odeon/odeon.hpp>
#include <random>

namespace odeon::test::model {

/// The map x -> scale * x + shift, and how many were composed. Composition is associative but not
/// commutative, and 12 bytes divide no chunk evenly.
struct affine {
  bool operator==(const affine&) const = default;

  std::uint32_t scale = 0;
  std::uint32_t shift = 0;
  std::uint32_t count = 0;
};

}  // namespace odeon::test::model

ODEON_MESSAGE(odeon::test::model::affine, "test.affine")

namespace odeon::test::model {

struct compose {
  affine operator()(affine first, affine second) const {
    return {first.scale * second.scale, first.shift * second.scale + second.shift,
            first.count + second.count};
  }
};

using array = std::vector<affine>;
using counts = std::vector<std::size_t>;

inline array compose_all(array first, const array& second) {
  std::ranges::transform(first, second, first.begin(), compose{});
  return first;
}

/// Elements from `first` on of what a rank contributes.
inline array values_of(int rank, std::size_t count, std::size_t first = 0) {
  array values(count);
  auto bits = static_cast<std::uint32_t>(first) * 0x9e37'79b9U + static_cast<std::uint32_t>(rank);
  for (affine* next = values.data(); count != 0; --count, bits += 0x9e37'79b9U)
    *next++ = {bits * 2 + 3, bits ^ 0x5555U, 1};
  return values;
}

/// Of the ranks below `end`. It is zeros if there are none.
inline array reduced(int end, std::size_t count, std::size_t first = 0) {
  array sum = end == 0 ? array(count) : values_of(0, count, first);
  for (int rank = 1; rank < end; ++rank)
    sum = compose_all(std::move(sum), values_of(rank, count, first));
  return sum;
}

inline std::size_t sum_of(const counts& all, int end) {
  return std::accumulate(all.begin(), all.begin() + end, std::size_t{0});
}

/// One rank's view of one call. All ranks draw the same arguments from the same seed.
class trial {
 public:
  static constexpr int kinds = 23;

  /// No array has many more than `most` elements.
  trial(const team& ranks, std::uint64_t seed, std::size_t most)
      : ranks_{ranks}, dice_{seed}, most_{most} {}

  /// Gives whether the result is right, and throws the collective's error.
  task<bool> run(int kind) {
    if (kind < 6) return reduction(kind);
    if (kind < 13) return movement(kind - 6);
    return kind < 15 ? all_to_all(kind == 14) : by_value(kind - 15);
  }

 private:
  /// Empty, tiny, about the most that a step carries, or long.
  std::size_t draw_count(std::size_t most) {
    const std::array<std::size_t, 5> limits{0, 20, 1000, most, most};
    return dice_() % (std::min(limits[dice_() % limits.size()], most) + 1);
  }

  counts draw_counts(bool is_even) {
    counts all(size(), draw_count(most_ / size()));
    if (!is_even)
      for (std::size_t& each : all) each = draw_count(2 * most_ / size());
    return all;
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(ranks_.size()); }
  [[nodiscard]] std::size_t place() const { return static_cast<std::size_t>(rank_); }

  [[nodiscard]] static array joined(const counts& all) {
    array whole;
    for (int rank = 0; const std::size_t count : all) {
      const array part = values_of(rank++, count);
      whole.insert(whole.end(), part.begin(), part.end());
    }
    return whole;
  }

  /// Lays out the two arrays: apart, or with the shorter one at `at` in the longer.
  void place_arrays(array input, std::size_t output_size, std::size_t at = 0) {
    const std::size_t input_size = input.size();
    if (!is_in_place_) {
      memory_ = std::move(input);
      spare_.resize(output_size);
      input_ = memory_;
      output_ = spare_;
      return;
    }
    memory_.resize(at + std::max(input_size, output_size));
    input_ = std::span{memory_}.subspan(input_size < output_size ? at : 0, input_size);
    output_ = std::span{memory_}.subspan(output_size < input_size ? at : 0, output_size);
    std::ranges::copy(input, input_.begin());
  }

  [[nodiscard]] bool gave(const array& expected) const {
    return array(output_.begin(), output_.end()) == expected;
  }

  task<bool> reduction(int which) {
    if (which >= 4) {
      const counts all = draw_counts(which == 4);
      const std::size_t first = sum_of(all, rank_);
      place_arrays(values_of(rank_, sum_of(all, ranks_.size())), all[place()], first);
      if (which == 4) co_await ranks_.reduce_scatter_into(input_, output_, compose{});
      if (which == 5) co_await ranks_.reduce_scatterv_into(input_, output_, all, compose{});
      co_return gave(reduced(ranks_.size(), all[place()], first));
    }
    const std::size_t count = draw_count(most_);
    const bool gets = which != 1 || rank_ == root_;
    place_arrays(values_of(rank_, count), gets ? count : 0);
    if (which == 0) co_await ranks_.allreduce_into(input_, output_, compose{});
    if (which == 1) co_await ranks_.reduce_into(input_, output_, compose{}, root_);
    if (which == 2) co_await ranks_.inclusive_scan_into(input_, output_, compose{});
    if (which == 3) co_await ranks_.exclusive_scan_into(input_, output_, compose{});
    co_return !gets || gave(reduced(which < 2 ? ranks_.size() : rank_ + 3 - which, count));
  }

  task<bool> movement(int which) {
    if (which == 6) {
      const std::size_t count = draw_count(most_);
      array data = values_of(rank_, count);
      co_await ranks_.broadcast_into(data, root_);
      co_return data == values_of(root_, count);
    }
    const counts all = draw_counts(which % 2 == 0);
    const std::size_t first = sum_of(all, rank_);
    const counts at_root = rank_ == root_ ? all : counts{};
    const array own = values_of(rank_, all[place()]);
    if (which >= 4) {
      place_arrays(joined(at_root), own.size(), first);
      if (which == 4) co_await ranks_.scatter_into(input_, output_, root_);
      if (which == 5) co_await ranks_.scatterv_into(input_, output_, at_root, root_);
      co_return gave(own);
    }
    const array expected = joined(which < 2 ? all : at_root);
    place_arrays(own, expected.size(), first);
    if (which == 0) co_await ranks_.allgather_into(input_, output_);
    if (which == 1) co_await ranks_.allgatherv_into(input_, output_, all);
    if (which == 2) co_await ranks_.gather_into(input_, output_, root_);
    if (which == 3) co_await ranks_.gatherv_into(input_, output_, at_root, root_);
    co_return gave(expected);
  }

  /// By sender and then by receiver.
  std::vector<counts> draw_matrix(bool is_even) {
    std::vector<counts> matrix(size(), draw_counts(true));
    if (!is_even)
      for (counts& row : matrix) row = draw_counts(false);
    return matrix;
  }

  task<bool> all_to_all(bool has_counts) {
    const std::vector<counts> matrix = draw_matrix(!has_counts);
    const counts& sent = matrix[place()];
    counts received;
    array expected;
    for (int from = 0; const counts& row : matrix) {
      const array part = values_of(from++, row[place()], sum_of(row, rank_));
      received.push_back(part.size());
      expected.insert(expected.end(), part.begin(), part.end());
    }
    place_arrays(values_of(rank_, sum_of(sent, ranks_.size())), expected.size());
    if (has_counts) co_await ranks_.alltoallv_into(input_, sent, output_, received);
    if (!has_counts) co_await ranks_.alltoall_into(input_, output_);
    co_return gave(expected);
  }

  task<bool> by_value(int which) {
    if (which >= 5) co_return co_await parts_by_value(which - 5);
    const std::size_t count = draw_count(most_);
    const array own = values_of(rank_, count);
    array given;
    if (which == 0) given = co_await ranks_.allreduce(own, &compose_all);
    if (which == 1) {
      const std::optional<array> sum = co_await ranks_.reduce(own, &compose_all, root_);
      if (rank_ != root_) co_return !sum;
      given = sum.value_or(array(1));
    }
    if (which == 2) given = co_await ranks_.inclusive_scan(own, &compose_all);
    if (which == 3) given = co_await ranks_.exclusive_scan(own, &compose_all);
    if (which == 3 && rank_ == 0) co_return given.empty();
    if (which == 4) co_return co_await ranks_.broadcast(own, root_) == values_of(root_, count);
    co_return given == reduced(which < 2 ? ranks_.size() : rank_ + 3 - which, count);
  }

  task<bool> parts_by_value(int which) {
    const std::vector<counts> matrix = draw_matrix(false);
    const auto part = [&](std::size_t from, std::size_t to) {
      return values_of(static_cast<int>(from), matrix[from][to], to);
    };
    std::vector<array> sent;
    std::vector<array> expected;
    for (std::size_t other = 0; other < size(); ++other) {
      sent.push_back(part(place(), other));
      expected.push_back(part(other, which == 0 ? place() : 0));
    }
    if (which == 0) co_return co_await ranks_.alltoallv(sent) == expected;
    if (which == 1)
      co_return co_await ranks_.scatter(sent, root_) ==
          part(static_cast<std::size_t>(root_), place());
    if (is_in_place_) co_return co_await ranks_.allgather(sent[0]) == expected;
    if (rank_ != root_) expected.clear();
    co_return co_await ranks_.gather(sent[0], root_) == expected;
  }

  team ranks_;
  std::mt19937_64 dice_;
  std::size_t most_;
  int rank_ = ranks_.rank();
  int root_ = static_cast<int>(dice_() % size());
  bool is_in_place_ = dice_() % 2 == 0;
  array memory_;
  array spare_;
  std::span<affine> input_;
  std::span<affine> output_;
};

}  // namespace odeon::test::model
