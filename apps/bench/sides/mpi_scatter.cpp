#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "mpi_workloads.hpp"
#include "scatter.hpp"
#include "side.hpp"

namespace bench {
namespace {

/// A bucket of up to `scatter_round` words for each rank, and the buckets that came from them.
class buckets {
 public:
  buckets() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int other = 0; other < ranks; ++other) starts_.push_back(other * int{scatter_round});
    filled_.resize(starts_.size());
    arrived_.resize(starts_.size());
    out.resize(starts_.size() * scatter_round);
    in_.resize(out.size());
  }

  /// Returns the word's position in `out`.
  std::size_t add(table_place place) noexcept {
    const auto to = static_cast<std::size_t>(place.rank);
    const std::size_t position = to * scatter_round + static_cast<std::size_t>(filled_[to]++);
    out[position] = place.word;
    return position;
  }

  /// Sends the buckets, and calls `visit` for each word that has come.
  void exchange(auto visit) {
    MPI_Alltoall(filled_.data(), 1, MPI_INT, arrived_.data(), 1, MPI_INT, MPI_COMM_WORLD);
    move(out, filled_, in_, arrived_);
    for (std::size_t from = 0; from < starts_.size(); ++from)
      std::ranges::for_each(
          std::span{in_}.subspan(from * scatter_round, static_cast<std::size_t>(arrived_[from])),
          visit);
  }

  /// Returns each word, as `visit` has left it, to its position in `out`.
  void send_back() { move(in_, arrived_, out, filled_); }
  void clear() { std::ranges::fill(filled_, 0); }

  int rank = 0;
  int ranks = 0;
  table out;

 private:
  void move(const table& from, const std::vector<int>& sent, table& to,
            const std::vector<int>& received) const {
    MPI_Alltoallv(from.data(), sent.data(), starts_.data(), MPI_UINT64_T, to.data(),
                  received.data(), starts_.data(), MPI_UINT64_T, MPI_COMM_WORLD);
  }

  std::vector<int> starts_;
  std::vector<int> filled_;
  std::vector<int> arrived_;
  table in_;
};

/// Runs rounds for as long as rank 0's stopwatch asks. Returns how many there were.
std::uint64_t time_rounds(int rank, auto round) {
  stopwatch watch;
  std::uint64_t in_all = 0;
  while (auto rounds = from_rank_0(watch.next_batch())) {
    for (in_all += rounds; rounds > 0; --rounds) round();
  }
  if (rank == 0) print_rate(watch, scatter_round);
  return in_all;
}

}  // namespace

void post_scatter() {
  buckets mail;
  table counts(table_words);
  random_places places{mail.rank, mail.ranks};
  const std::uint64_t rounds = time_rounds(mail.rank, [&] {
    for (std::size_t left = scatter_round; left > 0; --left) mail.add(places.next());
    mail.exchange([&](std::uint64_t word) { ++counts[word]; });
    mail.clear();
  });
  std::uint64_t surplus = sum_of_increments(counts, mail.rank) -
                          sum_of_places(mail.rank, mail.ranks, rounds * scatter_round);
  MPI_Allreduce(MPI_IN_PLACE, &surplus, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  verify(surplus == 0, "every increment is in place");
}

void rpc_scatter() {
  buckets mail;
  const table words = table_to_read(mail.rank);
  random_places places{mail.rank, mail.ranks};
  std::vector<std::uint64_t> expected(scatter_round);
  std::vector<std::size_t> positions(scatter_round);
  time_rounds(mail.rank, [&] {
    for (std::size_t index = 0; index < scatter_round; ++index) {
      const table_place from = places.next();
      expected[index] = value_at(from);
      positions[index] = mail.add(from);
    }
    mail.exchange([&](std::uint64_t& word) { word = words[word]; });
    mail.send_back();
    for (std::size_t index = 0; index < scatter_round; ++index)
      verify(mail.out[positions[index]] == expected[index], "each read gives its word");
    mail.clear();
  });
}

}  // namespace bench
