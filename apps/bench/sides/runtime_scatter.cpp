#include <cstdint>
#include <functional>
#include <vector>

#include "runtime_workloads.hpp"
#include "scatter.hpp"
#include "side.hpp"

namespace bench {

odeon::task<> post_scatter(odeon::runtime& rt) {
  odeon::dist<table> counts{rt.world(), table(table_words)};
  random_places places{rt.rank(), rt.size()};
  std::uint64_t posted = 0;
  stopwatch watch;
  while (const auto rounds = co_await rt.world().broadcast(watch.next_batch(), 0)) {
    for (std::uint64_t left = rounds * scatter_round; left > 0; --left) {
      const table_place to = places.next();
      co_await rt.post(
          to.rank, [](table& own, std::uint64_t word) { ++own[word]; }, counts, to.word);
    }
    co_await rt.quiesce();
    posted += rounds * scatter_round;
  }
  const std::uint64_t surplus =
      sum_of_increments(*counts, rt.rank()) - sum_of_places(rt.rank(), rt.size(), posted);
  verify(co_await rt.world().allreduce(surplus, std::plus<>{}) == 0, "every increment is in place");
  if (rt.rank() == 0) print_rate(watch, scatter_round);
}

odeon::task<> rpc_scatter(odeon::runtime& rt) {
  odeon::dist<table> words{rt.world(), table_to_read(rt.rank())};
  random_places places{rt.rank(), rt.size()};
  const auto read = [](const table& own, std::uint64_t word) { return own[word]; };
  std::vector<odeon::future<std::uint64_t>> reads;
  std::vector<std::uint64_t> expected(scatter_round);
  stopwatch watch;
  while (const auto rounds = co_await rt.world().broadcast(watch.next_batch(), 0)) {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      for (std::uint64_t& value : expected) {
        const table_place from = places.next();
        value = value_at(from);
        reads.push_back(rt.rpc(from.rank, read, words, from.word));
      }
      for (std::size_t index = 0; index < scatter_round; ++index)
        verify(co_await std::move(reads[index]) == expected[index], "each read gives its word");
      reads.clear();
    }
    co_await rt.world().barrier();
  }
  if (rt.rank() == 0) print_rate(watch, scatter_round);
}

}  // namespace bench
