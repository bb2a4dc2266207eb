#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>

#include "fabric/memory_bed.hpp"
#include "memory/key.hpp"

namespace odeon::fabric::test {
namespace {

std::ptrdiff_t resident_pages(std::span<std::byte> memory) {
  std::vector<unsigned char> flags(memory.size() / static_cast<std::size_t>(::getpagesize()));
  BOOST_TEST_REQUIRE(::mincore(memory.data(), memory.size(), flags.data()) == 0);
  return std::ranges::count_if(flags, [](unsigned char each) { return (each & 1) != 0; });
}

/// Whether the put, and the get after it, end before a message that was posted earlier.
bool overtakes_messages(two_ends& ends, target& at, const shape& moved) {
  const auto local = pattern(moved.local_extent());
  std::vector<std::byte> back = local;
  ends.b.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, std::vector<std::byte>(beyond_any_ring)).value();
  at.put(0, local.data(), moved).value();
  at.get(0, back.data(), moved).value();
  const bool has_overtaken = ends.inbox.empty();
  ends.next(ends.inbox);
  BOOST_TEST(same(back, local));
  return has_overtaken;
}

}  // namespace

/// Which way an operation takes: a mapping, RDMA or messages.
BOOST_AUTO_TEST_SUITE(memory_ways)

ODEON_ADDRESS_OR_SELF_CONTRACT(only_shared_pages_on_this_host_are_mapped) {
  target own{ends, backing::own_buffer, 100};
  target shared{ends, backing::shared, 100};
  BOOST_TEST(ends.a.mapped(ends.to_b, own.key).empty());
  BOOST_TEST(ends.a.mapped(9, shared.key).empty());
  const peer_id itself = ends.b.add_peer(ends.b.address()).value();
  BOOST_TEST(ends.b.mapped(itself, shared.key).data() == shared.memory.data());

  const std::span<std::byte> view = ends.a.mapped(ends.to_b, shared.key);
  if (ends.transport() != "self" && ends.transport() != "shm") {
    BOOST_TEST(view.empty());
    return;
  }
  BOOST_TEST_REQUIRE(view.size() == 100U);
  view[99] = std::byte{42};
  BOOST_TEST((shared.memory[99] == std::byte{42}));
  // The view outlasts the region, whose pages have gone back to the system.
  shared.withdraw();
  BOOST_TEST((view[99] == std::byte{0}));
}

BOOST_AUTO_TEST_CASE(another_process_uses_shared_pages_without_their_owner) {
  two_ends ends{"shm"};
  const region pages = ends.b.register_memory(shared_pages::create(mib).value()).value();
  const pid_t child = ::fork();
  if (child == 0) {
    completion_queue done;
    const auto here = endpoint::open().value();
    const auto local = pattern(mib);
    const peer_id owner = here->add_peer(ends.b.address()).value();
    const bool started =
        static_cast<bool>(here->put(owner, pages.key(), 0, local.data(), {mib}, done, nullptr));
    here->progress();
    ::_exit(started && done.size() == 1 && done.pop()->status ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  BOOST_TEST((status == 0 && is_pattern(pages.memory(), mib)));
}

BOOST_AUTO_TEST_CASE(pages_that_cannot_be_mapped_are_reached_by_messages) {
  two_ends ends{"shm"};
  const region other = ends.b.register_memory(shared_pages::create(8).value()).value();
  target at{ends, backing::own_buffer, 8};
  for (const int descriptor : {key_route::of(other.key()).descriptor, STDERR_FILENO, -1}) {
    const region pages = ends.b.register_memory(shared_pages::create(8).value()).value();
    key_route route = key_route::of(pages.key());
    route.descriptor = descriptor;
    at.key = {pages.key().id, std::bit_cast<decltype(memory_key::route)>(route)};
    BOOST_TEST(ends.a.mapped(ends.to_b, at.key).empty());
    at.put(0, pattern(8)).value();
    BOOST_TEST((is_pattern(pages.memory(), 8) && !is_pattern(other.memory(), 8)));
  }
}

BOOST_AUTO_TEST_CASE(threads_map_many_regions_at_once) {
  two_ends ends{"shm"};
  std::vector<region> regions;
  for (std::size_t size = 1; size <= 100; ++size)
    regions.push_back(ends.b.register_memory(shared_pages::create(size).value()).value());
  const auto map_all = [&] {
    std::vector<std::byte*> starts;
    for (const region& each : regions) {
      const std::span<std::byte> view = ends.a.mapped(ends.to_b, each.key());
      starts.push_back(view.size() == each.memory().size() ? view.data() : nullptr);
    }
    return starts;
  };
  auto theirs = std::async(std::launch::async, map_all);
  const auto ours = map_all();
  BOOST_TEST((ours == theirs.get() && ours == map_all() && std::ranges::count(ours, nullptr) == 0));
}

BOOST_AUTO_TEST_CASE(shared_pages_are_untouched_until_they_are_used) {
  two_ends ends{"shm"};
  shared_pages pages = shared_pages::create(16 * mib).value();
  BOOST_TEST(resident_pages(pages.memory()) == 0);
  const region registered = ends.b.register_memory(std::move(pages)).value();
  BOOST_TEST(resident_pages(registered.memory().first(8 * mib)) == 0);
  for (const std::size_t size : {std::size_t{1} << 58, ~std::size_t{0}})
    BOOST_TEST(failed_with(shared_pages::create(size), errc::out_of_memory));
}

BOOST_AUTO_TEST_CASE(regions_that_have_gone_do_not_stay_mapped) {
  two_ends ends{"shm"};
  std::vector<std::span<std::byte>> spans;
  for (int round = 0; round < 1000; ++round) {
    const region pages = ends.b.register_memory(shared_pages::create(8).value()).value();
    spans.push_back(ends.a.mapped(ends.to_b, pages.key()));
    BOOST_TEST_REQUIRE(spans.back().size() == 8U);
    spans.back().front() = std::byte{1};
  }
  std::ifstream maps{"/proc/self/maps"};
  int files = 0;
  for (std::string line; std::getline(maps, line);)
    files += line.find("/memfd:odeon-") != std::string::npos ? 1 : 0;
  BOOST_TEST(files < 50);
  BOOST_TEST(std::ranges::all_of(spans, [](auto each) { return each.front() == std::byte{}; }));
}

BOOST_AUTO_TEST_CASE(a_simulation_keeps_no_descriptors_and_repeats_its_keys) {
  const std::uint64_t seed = draw_seed();
  const auto before = open_descriptors();
  const auto run = [&] {
    testbed bed{"sim", seed};
    const region pages = bed.open().register_memory(shared_pages::create(8).value()).value();
    BOOST_TEST(open_descriptors() == before);
    return pages.key();
  };
  BOOST_TEST((run() == run()));
}

BOOST_AUTO_TEST_CASE(one_sided_messages_ignore_the_limit_on_others) {
  testbed bed{"self"};
  endpoint& here = bed.open({.interface = {}, .max_message = 1});
  std::vector<std::byte> memory(mib);
  const region registered = here.register_memory(memory).value();
  const auto local = pattern(mib);
  completion_queue& done = bed.new_queue();
  here.put(here.add_peer(here.address()).value(), registered.key(), 0, local.data(), {mib}, done,
           nullptr)
      .value();
  bed.next(done).status.value();
  BOOST_TEST(same(memory, local));
}

BOOST_AUTO_TEST_CASE(long_runs_go_by_rdma_and_short_ones_by_messages_on_ofi) {
  two_ends ends{ofi_under_test()};
  target at{ends, backing::shared, mib};
  BOOST_TEST(overtakes_messages(ends, at, {8}));
  BOOST_TEST(overtakes_messages(ends, at, {8 * kib, 1, {{{4, 8 * kib, 20 * kib}}}}));
  BOOST_TEST(!overtakes_messages(ends, at, {8, 1, {{{100, 8, 16}}}}));
}

BOOST_AUTO_TEST_CASE(a_card_needs_no_help_from_the_target_on_verbs,
                     *boost::unit_test::precondition(has_card)) {
  two_ends ends{ofi_under_test()};
  // Above the largest message of soft-RoCE.
  auto local = pattern(9 * mib);
  for (const backing kind : backings) {
    const target at{ends, kind, local.size()};
    // Only memory that is not copied can leave whole, with nobody driving.
    const region source = ends.a.register_memory(local).value();
    ends.a.put(ends.to_b, at.key, 0, local.data(), {local.size()}, ends.sent, nullptr).value();
    const time_point deadline = real_clock{}.now() + patience;
    while (!same(at.memory.last(8), bytes{local}.last(8)))
      BOOST_TEST_REQUIRE((real_clock{}.now() < deadline));

    std::vector<std::byte> back(local.size());
    for (const event kind_due : {event::put, event::got}) {
      sleep_until(ends.a, [&] { return !ends.sent.empty(); });
      ends.sent.pop()->status.value();
      if (kind_due == event::put)
        ends.a.get(ends.to_b, at.key, 0, back.data(), {back.size()}, ends.sent, nullptr).value();
    }
    BOOST_TEST(same(back, local));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
