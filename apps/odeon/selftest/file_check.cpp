#include <fmt/format.h>

#include <odeon/io.hpp>

#include "checks.hpp"

namespace odeon::selftest {
namespace {

// No multiple of a page or a stripe, so that neighbours share one.
constexpr std::size_t words_of_a_rank = 500'009;

/// The file's name is new in every run, so what an earlier one left in a cache cannot pass.
std::uint64_t seed_of(const std::string& path, std::size_t rank) {
  return std::hash<std::string>{}(path) + rank;
}

}  // namespace

task<file_figures> check_file(runtime& rt, std::string path) {
  const auto ranks = static_cast<std::size_t>(rt.size());
  const auto rank = static_cast<std::size_t>(rt.rank());
  const auto bytes = static_cast<double>(ranks * words_of_a_rank * sizeof(std::uint64_t));
  words block = make_pattern(seed_of(path, rank), words_of_a_rank);
  file_figures figures;

  time_point start = rt.now();
  const io::file out = co_await io::file::create(rt.world(), path);
  const auto written = co_await out.create_blob<std::uint64_t>("/test", {ranks * words_of_a_rank});
  written.write({rank * words_of_a_rank}, {words_of_a_rank}, block);
  co_await out.flush(io::durable);
  co_await out.close();
  figures.written_bytes_per_second = bytes / seconds_since(rt, start);

  // The farthest rank is the likeliest to be on another host.
  const std::size_t writer = (rank + ranks / 2) % ranks;
  std::ranges::fill(block, 0);
  start = rt.now();
  const io::file in = co_await io::file::open(rt.world(), path);
  const auto stored = co_await in.open_blob<std::uint64_t>("/test");
  // Through no aggregator, which might be the one that wrote it.
  const result<> fetched =
      co_await stored.read_now({writer * words_of_a_rank}, {words_of_a_rank}, std::span{block})
          .result();
  co_await in.close();
  figures.read_bytes_per_second = bytes / seconds_since(rt, start);
  fetched.value();
  expect_pattern(block, seed_of(path, writer), fmt::format("reading the block of rank {}", writer));
  co_return figures;
}

}  // namespace odeon::selftest
