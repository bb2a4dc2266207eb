#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "checks.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"

namespace odeon::selftest {
namespace {

// A put of this size also fits the least lock limit that `ofi:verbs` takes.
constexpr std::size_t block_bytes = std::size_t{8} << 20;
constexpr std::size_t block_words = block_bytes / sizeof(std::uint64_t);

using remote_block = global_ptr<std::uint64_t>;

std::uint64_t answer_to(std::uint64_t question) {
  return ~question * 3;
}

/// The median leaves out the first call, which opens the link.
task<double> time_calls(runtime& rt, int other) {
  std::vector<double> times(101);
  for (double& each : times) {
    const std::uint64_t question = rt.random();
    const time_point start = rt.now();
    const std::uint64_t answer = co_await rt.rpc<answer_to>(other, question);
    each = seconds_since(rt, start);
    if (answer != answer_to(question)) throw error{errc::malformed, "a call gave a wrong answer"};
  }
  std::ranges::sort(times);
  co_return times[times.size() / 2];
}

task<> receive_block(runtime& rt, int from, std::uint64_t seed) {
  words block(block_words);
  co_await rt.receive_bulk(from, "selftest", block).done();
  expect_pattern(block, seed, "a bulk transfer");
}

task<double> time_bulk(runtime& rt, int other) {
  const std::uint64_t seed = rt.random();
  const words block = make_pattern(seed, block_words);
  future<> received = rt.rpc<receive_block>(other, rt.rank(), seed);
  // Calls run in order, so the receiver is ready once this one is answered.
  co_await rt.rpc<answer_to>(other, seed);
  const time_point start = rt.now();
  co_await rt.send_bulk(other, "selftest", block).done();
  const double seconds = seconds_since(rt, start);
  co_await received;
  co_return block_bytes / seconds;
}

remote_block lend_block(runtime& rt) {
  return rt.allocate<std::uint64_t>(block_words);
}

void take_block_back(runtime& rt, remote_block lent, std::uint64_t seed) {
  expect_pattern(rt.local(lent).first(block_words), seed, "a put");
  rt.deallocate(lent);
}

task<> time_put_and_get(runtime& rt, int other, pair_figures& figures) {
  const std::uint64_t seed = rt.random();
  const words block = make_pattern(seed, block_words);
  words fetched(block_words);
  const remote_block lent = co_await rt.rpc<lend_block>(other);
  // The first access pays for the pages.
  co_await rt.put(fetched, lent);

  time_point start = rt.now();
  co_await rt.put(block, lent);
  figures.put_bytes_per_second = block_bytes / seconds_since(rt, start);
  start = rt.now();
  co_await rt.get(lent, fetched);
  figures.get_bytes_per_second = block_bytes / seconds_since(rt, start);

  co_await rt.rpc<take_block_back>(other, lent, seed);
  expect_pattern(fetched, seed, "a get");
}

}  // namespace

words make_pattern(std::uint64_t seed, std::size_t count) {
  words pattern(count);
  std::ranges::generate(pattern, std::mt19937_64{seed});
  return pattern;
}

void expect_pattern(std::span<const std::uint64_t> got, std::uint64_t seed, std::string_view what) {
  const words wanted = make_pattern(seed, got.size());
  const auto wrong = std::ranges::mismatch(got, wanted).in1;
  if (wrong != got.end())
    throw error{errc::malformed, fmt::format("{} gave wrong data, first in the word at byte {}",
                                             what, (wrong - got.begin()) * 8)};
}

task<pair_figures> check_pair(runtime& rt, int other) {
  pair_figures figures;
  figures.call_seconds = co_await time_calls(rt, other);
  figures.bulk_bytes_per_second = co_await time_bulk(rt, other);
  co_await time_put_and_get(rt, other, figures);
  detail::message_engine& net = detail::io_support{rt.world()}.host().net();
  figures.transport = net.endpoint().transport_of(net.to(other).route());
  co_return figures;
}

}  // namespace odeon::selftest
