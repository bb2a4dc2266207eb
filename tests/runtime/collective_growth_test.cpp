// What the busiest rank sends in a collective, as the job grows.

#include <bit>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

constexpr int ranks_on_a_host = 8;

struct traffic {
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
  /// Those that go to other hosts.
  std::uint64_t remote_messages = 0;
};

traffic sent_so_far(runtime& rt) {
  traffic sum;
  for (const detail::peer_link* link : detail::actor_rank::of(rt.system()).net().rank_links()) {
    sum.bytes += link->counts.bytes_sent();
    sum.messages += link->counts.frames_sent.load();
    if (link->rank() / ranks_on_a_host != rt.rank() / ranks_on_a_host)
      sum.remote_messages += link->counts.frames_sent.load();
  }
  return sum;
}

using span_call = future<> (*)(const team& ranks, std::span<std::int32_t> data);

/// By rank, for a call on that many bytes.
std::vector<traffic> measure(int ranks, std::size_t bytes, span_call call) {
  std::vector<traffic> all(static_cast<std::size_t>(ranks));
  simulate({.ranks = ranks, .ranks_per_host = ranks_on_a_host}, [&](runtime& rt) -> task<> {
    std::vector<std::int32_t> data(bytes / sizeof(std::int32_t), 1);
    co_await rt.sleep(20ms);
    const traffic before = sent_so_far(rt);
    co_await call(rt.world(), data);
    const traffic after = sent_so_far(rt);
    all[static_cast<std::size_t>(rt.rank())] = {after.bytes - before.bytes,
                                                after.messages - before.messages,
                                                after.remote_messages - before.remote_messages};
    // The end of the job sends messages of its own.
    co_await rt.sleep(20ms);
  });
  return all;
}

traffic busiest(const char* name, int ranks, std::size_t bytes, span_call call) {
  traffic most;
  for (const traffic& each : measure(ranks, bytes, call)) {
    most.bytes = std::max(most.bytes, each.bytes);
    most.messages = std::max(most.messages, each.messages);
  }
  BOOST_TEST_MESSAGE(name << " of " << bytes << " bytes on " << ranks << " ranks: " << most.bytes
                          << " bytes in " << most.messages << " messages");
  return most;
}

std::span<std::int32_t> own_block(const team& ranks, std::span<std::int32_t> data) {
  const std::size_t count = data.size() / static_cast<std::size_t>(ranks.size());
  return data.subspan(count * static_cast<std::size_t>(ranks.rank()), count);
}

void check_growth(int ranks) {
  const auto size = static_cast<std::size_t>(ranks);
  const auto steps = static_cast<std::uint64_t>(std::bit_width(size - 1));
  const std::size_t array = (std::size_t{128} << 10) / (4 * size) * (4 * size);
  // Each step has a few messages with headers, beside the array's own chunks.
  const auto within = [&](const traffic& most, double times) {
    const auto allowed = static_cast<std::size_t>(times * static_cast<double>(array));
    return most.bytes <= allowed + array / 16 + 512 * steps &&
           most.messages <= allowed / 8192 + 8 * steps;
  };
  const auto on_array = [&](const char* name, span_call call) {
    return busiest(name, ranks, array, call);
  };
  // With uneven halves, the way back has up to 1/2 + 1/3 + 1/5 + 1/9 + ... of the array.
  BOOST_TEST(within(on_array("allreduce",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.allreduce_into(data, data, ops::sum);
                             }),
                    2.27));
  BOOST_TEST(within(on_array("reduce",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.reduce_into(data, data, ops::sum, all.size() / 3);
                             }),
                    2));
  BOOST_TEST(within(on_array("reduce-scatter",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.reduce_scatter_into(data, own_block(all, data), ops::sum);
                             }),
                    1));
  BOOST_TEST(within(on_array("scan",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.inclusive_scan_into(data, data, ops::sum);
                             }),
                    3));
  BOOST_TEST(within(on_array("broadcast",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.broadcast_into(data, all.size() / 3);
                             }),
                    3));
  BOOST_TEST(within(on_array("allgather",
                             [](const team& all, std::span<std::int32_t> data) {
                               return all.allgather_into(own_block(all, data), data);
                             }),
                    1));

  const traffic all_to_all = busiest(
      "all-to-all", ranks, 4 * size,
      [](const team& all, std::span<std::int32_t> data) { return all.alltoall_into(data, data); });
  // A long message's credit returns in a frame of its own.
  BOOST_TEST(all_to_all.messages <= 2 * steps);

  const std::vector<traffic> short_sum =
      measure(ranks, 8, [](const team& all, std::span<std::int32_t> data) {
        return all.allreduce_into(data, data, ops::sum);
      });
  for (int rank = 0; const traffic& each : short_sum) {
    BOOST_TEST(each.messages <= steps + 1);
    if (rank++ % ranks_on_a_host != 0) BOOST_TEST(each.remote_messages == 0U);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(collective_growth)

BOOST_AUTO_TEST_CASE(a_rank_sends_a_long_array_a_fixed_number_of_times) {
  for (const int ranks : {3, 8, 21, 64}) check_growth(ranks);
}

BOOST_AUTO_TEST_CASE(a_long_broadcast_is_passed_on_before_it_has_all_arrived) {
  std::vector<std::vector<char>> data(4, std::vector<char>(4 << 20));
  std::ranges::fill(data[0], 'x');
  testing::cluster job{{.ranks = 4}};
  job.start([&](runtime& rt) -> task<int> {
    co_await rt.world().broadcast_into(data[static_cast<std::size_t>(rt.rank())], 0);
    co_return 0;
  });
  job.run_until(
      [&] { return std::ranges::all_of(data, [](auto& each) { return each[0] == 'x'; }); });
  BOOST_TEST(std::ranges::count_if(data, [](auto& each) { return each.back() == 'x'; }) == 1);
  BOOST_TEST(static_cast<bool>(job.wait()));
}

BOOST_AUTO_TEST_CASE(a_short_alltoallv_by_value_opens_few_links) {
  simulate(64, [](runtime& rt) -> task<> {
    const std::vector<std::string> parts(64, std::to_string(rt.rank()));
    const std::vector<std::string> arrived = co_await rt.world().alltoallv(parts);
    BOOST_TEST(arrived.back() == "63");
    const statistics after = co_await statistics_of(rt);
    BOOST_TEST(after.links <= 6U);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(collectives_of_4096_ranks)

BOOST_AUTO_TEST_CASE(a_rank_sends_a_long_array_a_fixed_number_of_times) {
  for (const int ranks : {500, 4096}) check_growth(ranks);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
