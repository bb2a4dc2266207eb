#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <set>

#include "fabric/memory_bed.hpp"

namespace odeon::fabric::test {
namespace {

constexpr std::uint64_t huge = ~std::uint64_t{0};

bool is_zero(bytes memory) {
  return same(memory, std::vector<std::byte>(memory.size()));
}

template <class Number>
std::uint64_t bits_of(Number value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// Takes each action once, on a word between two that must stay 0.
template <class Number>
void check_actions(target& at, atomic_type type) {
  using enum atomic_action;
  // As an unsigned number it is the largest here, and otherwise the smallest.
  const auto negative = static_cast<Number>(-5);
  Number model{};
  const auto step = [&](atomic_action action, Number operand, Number after, Number expected = {}) {
    BOOST_TEST(at.update(8, {type, action, bits_of(operand), bits_of(expected)}).value() ==
               bits_of(model));
    model = after;
    const std::array<std::uint64_t, 3> words{0, bits_of(model), 0};
    BOOST_TEST(same(at.memory, std::as_bytes(std::span{words})));
  };
  step(exchange, 7, 7);
  step(load, 1, 7);
  step(add, negative, 2);
  step(compare_exchange, 9, 2, 3);
  step(compare_exchange, 12, 12, 2);
  if constexpr (std::is_integral_v<Number>) {
    step(bit_or, 5, 13);
    step(bit_and, 6, 4);
    step(bit_xor, 5, 1);
  }
  step(min, negative, std::min(model, negative));
  step(max, 3, 3);
  step(max, negative, std::max(model, negative));
  step(exchange, 0, 0);
}

/// Starts three puts, gets and updates each, more than can leave at once. Returns how many
/// completions are due.
std::size_t start_many(two_ends& ends, const memory_key& key, std::span<std::byte> local,
                       std::array<std::uint64_t, 9>& contexts) {
  const std::size_t half = local.size() / 2;
  for (std::size_t i = 0; i < contexts.size(); i += 3) {
    ends.a.put(ends.to_b, key, 8, local.data(), {half}, ends.sent, &contexts.at(i), true).value();
    ends.a.get(ends.to_b, key, 8, &local[half], {half}, ends.sent, &contexts.at(i + 1)).value();
    ends.a.update(ends.to_b, key, 0, {}, contexts.at(i + 2), ends.sent, &contexts.at(i + 2))
        .value();
  }
  return contexts.size() + contexts.size() / 3;
}

/// Empties the queue, and checks that it held each completion of `start_many` once. Returns how
/// many had that error.
std::size_t count_failures(completion_queue& queue, errc code) {
  std::set<std::pair<void*, event>> seen;
  std::size_t failures = 0;
  while (const auto done = queue.pop()) {
    BOOST_TEST(seen.emplace(done->context, done->kind).second);
    if (done->kind == event::put) BOOST_TEST(seen.contains({done->context, event::sent}));
    if (done->status) continue;
    BOOST_TEST(failed_with(done->status, code, "peer 0"), done->status.error().what());
    ++failures;
  }
  BOOST_TEST(seen.size() == 12U);
  return failures;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(memory)

BOOST_AUTO_TEST_CASE(a_pattern_knows_its_extents_and_copies_in_one_process) {
  const shape box{8, 2, {{{3, 8, 100}, {2, 24, 1000}}}};
  BOOST_TEST((box.local_extent() == 48U && box.remote_extent() == 1208U));
  BOOST_TEST((shape{8, 2, {{{huge, huge, huge}, {0, 1, 1}}}}.local_extent() == 0U));
  BOOST_TEST((shape{8, 1, {{{3, huge / 2, 8}}}}.local_extent() == huge));

  std::mt19937_64 random{draw_seed()};
  const auto source = pattern(128 * kib);
  for (int round = 0; round < 100; ++round) {
    const shape moved = random_shape(random, source.size());
    std::vector<std::byte> expected(source.size());
    std::vector<std::byte> out = expected;
    std::vector<std::byte> in = expected;
    model_put(moved, source.data(), expected.data());
    moved.copy_out(source.data(), out.data());
    mirrored(moved).copy_in(source.data(), in.data());
    BOOST_TEST_REQUIRE((same(out, expected) && same(in, expected)));
  }
}

ODEON_CONTRACT(a_long_put_into_a_huge_region_is_exact_at_any_alignment) {
  const auto local = pattern(300 * kib + 5);
  for (const std::size_t offset : {1U, 64U, 4095U}) {
    target at{ends, backing::own_buffer, 16 * mib};
    at.put(offset, local).value();
    std::vector<std::byte> expected(local.size() + 8192);
    std::ranges::copy(local, &expected[offset]);
    BOOST_TEST(same(at.memory.first(expected.size()), expected));
  }
}

ODEON_CONTRACT(contiguous_bytes_of_any_size_go_and_come_back) {
  for (const backing kind : backings) {
    target at{ends, kind, 3 * mib + 8};
    for (const std::size_t size :
         {1UL, 8UL, 193UL, 32 * kib - 40, 32 * kib, 64 * kib + 1, 3 * mib}) {
      BOOST_TEST_INFO_SCOPE(size);
      at.put(3, pattern(size, size)).value();
      BOOST_TEST(is_pattern(at.memory.subspan(3, size), size, size));
      BOOST_TEST((is_zero(at.memory.first(3)) && is_zero(at.memory.subspan(3 + size, 5))));
      BOOST_TEST(is_pattern(at.get(3, size).value(), size, size));
    }
    ends.drive_until([&] { return ends.a.is_flushed(); });
  }
}

ODEON_CONTRACT(random_patterns_move_their_bytes_and_no_others) {
  constexpr std::size_t room = 256 * kib;
  std::mt19937_64 random{ends.seed()};
  const auto noise = pattern(2 * room);
  for (const backing kind : backings) {
    target at{ends, kind, room};
    std::vector<std::byte> model(room);
    std::vector<std::byte> local(room);
    std::optional<region> registered;
    for (int round = 0; round < 60; ++round) {
      if (round == 30) registered = ends.a.register_memory(local).value();
      const shape moved = random_shape(random, room);
      const std::size_t offset = random() % (room - moved.remote_extent() + 1);
      std::memcpy(local.data(), &noise[random() % room], room);
      if (round % 2 == 0) {
        at.put(offset, local.data(), moved).value();
        model_put(moved, local.data(), &model[offset]);
        BOOST_TEST_REQUIRE(same(at.memory, model), round);
      } else {
        std::vector<std::byte> expected = local;
        model_put(mirrored(moved), &model[offset], expected.data());
        at.get(offset, local.data(), moved).value();
        BOOST_TEST_REQUIRE(same(local, expected), round);
      }
    }
  }
}

ODEON_CONTRACT(empty_patterns_and_regions_work) {
  for (const backing kind : backings) {
    for (const std::size_t size : {0UL, 8UL}) {
      target at{ends, kind, size};
      for (const shape& empty : {shape{}, shape{8, 2, {{{5, huge, huge}, {0, 8, 8}}}}}) {
        at.put(size, nullptr, empty).value();
        at.get(0, nullptr, empty).value();
        BOOST_TEST(failed_with(at.put(size + 1, nullptr, empty), errc::out_of_bounds));
      }
    }
  }
}

ODEON_CONTRACT(every_atomic_action_works_on_every_type) {
  for (const backing kind : backings) {
    target at{ends, kind, 24};
    check_actions<std::int32_t>(at, atomic_type::int32);
    check_actions<std::uint32_t>(at, atomic_type::uint32);
    check_actions<std::int64_t>(at, atomic_type::int64);
    check_actions<std::uint64_t>(at, atomic_type::uint64);
    check_actions<double>(at, atomic_type::float64);
  }
}

ODEON_CONTRACT(a_bad_access_fails_and_changes_nothing) {
  constexpr std::size_t size = 200 * kib;
  auto local = pattern(size + 1);
  const atomic_step add{atomic_type::uint64, atomic_action::add, 1};
  for (const backing kind : backings) {
    target at{ends, kind, size};
    for (const auto& [offset, moved] : {std::pair{0UL, shape{size + 1}},
                                        {size - 7, {8}},
                                        {huge - 3, {8}},
                                        {1, {4096, 1, {{{2, 4096, size - 4096}}}}},
                                        {0, {8, 1, {{{3, 8, huge / 2}}}}}}) {
      BOOST_TEST(
          failed_with(at.put(offset, local.data(), moved), errc::out_of_bounds, "put to peer 0"));
      BOOST_TEST(
          failed_with(at.get(offset, local.data(), moved), errc::out_of_bounds, "get from peer 0"));
    }
    BOOST_TEST(failed_with(at.update(size, add), errc::out_of_bounds, "update at peer 0"));
    BOOST_TEST(failed_with(at.update(4, add), errc::invalid_argument, "aligned"));
    BOOST_TEST(failed_with(at.update(0, {atomic_type{9}}), errc::invalid_argument));
    for (const shape& senseless : {shape{8, shape::max_axes + 1}, shape{8, 1, {{{huge, 0, 0}}}},
                                   shape{8, 1, {{{2, huge, 8}}}}})
      BOOST_TEST(
          failed_with(at.put(0, local.data(), senseless), errc::invalid_argument, "pattern"));
    BOOST_TEST(failed_with(ends.a.put(9, at.key, 0, nullptr, {}, ends.sent, nullptr),
                           errc::invalid_argument, "no such peer"));
    BOOST_TEST((is_zero(at.memory) && is_pattern(local, size + 1)));
    at.put(size - 8, pattern(8)).value();
  }
}

ODEON_CONTRACT(a_stale_or_made_up_key_fails_and_the_link_lives) {
  for (const backing kind : backings) {
    target at{ends, kind, 64 * kib};
    const memory_key real = at.key;
    at.withdraw();
    // On a real NIC, only a key that is known to be stale leaves the connection whole.
    if (kind == backing::own_buffer) target{ends, kind, 8}.put(0, pattern(8)).value();
    for (const memory_key& key : {real, memory_key{real.id + 2, real.route}, memory_key{}}) {
      at.key = key;
      BOOST_TEST(failed_with(at.put(0, pattern(64 * kib)), errc::invalid_argument, "no region"));
      BOOST_TEST(failed_with(at.get(0, 8), errc::invalid_argument, "no region"));
      BOOST_TEST(failed_with(at.update(0, {}), errc::invalid_argument, "no region"));
      BOOST_TEST(ends.a.mapped(ends.to_b, key).empty());
    }
    if (kind == backing::own_buffer) BOOST_TEST(is_zero(at.memory));
    ends.fence();
  }
}

ODEON_CONTRACT(nothing_touches_a_region_that_went_during_a_put) {
  const auto local = pattern(8 * mib);
  target at{ends, backing::own_buffer, local.size()};
  ends.a.put(ends.to_b, at.key, 0, local.data(), {local.size()}, ends.sent, nullptr).value();
  ends.b.progress();
  at.withdraw();
  const std::vector<std::byte> left{at.memory.begin(), at.memory.end()};
  const completion ended = ends.next(ends.sent);
  BOOST_TEST(same(at.memory, left));
  BOOST_TEST((!ended.status || same(left, local)));
}

ODEON_CONTRACT(shared_pages_may_go_during_a_put) {
  const auto local = pattern(20 * mib);
  target at{ends, backing::shared, local.size()};
  const bool is_mapped = !ends.a.mapped(ends.to_b, at.key).empty();
  ends.a.put(ends.to_b, at.key, 0, local.data(), {local.size()}, ends.sent, nullptr).value();
  ends.b.progress();
  at.withdraw();
  const result<> status = ends.next(ends.sent).status;
  BOOST_TEST((is_mapped ? static_cast<bool>(status) : failed_with(status, errc::invalid_argument)));
  ends.fence();
}

ODEON_CONTRACT(the_source_is_free_once_it_is_reported_sent) {
  for (const backing kind : backings) {
    target at{ends, kind, 2 * mib};
    for (const std::size_t offset : {0UL, 1UL}) {
      auto local = pattern(2 * mib);
      ends.a.put(ends.to_b, at.key, offset, local.data(), {local.size()}, ends.sent, &at, true)
          .value();
      const completion first = ends.next(ends.sent);
      BOOST_TEST((first.kind == event::sent && first.context == &at));
      std::memset(local.data(), 0, local.size());
      const completion second = ends.next(ends.sent);
      BOOST_TEST((second.kind == event::put && static_cast<bool>(second.status) == (offset == 0)));
      BOOST_TEST((ends.sent.empty() && is_pattern(at.memory, 2 * mib)));
    }
  }
}

ODEON_CONTRACT(closing_completes_each_operation_once) {
  std::vector<std::byte> local(8 * mib);
  std::array<std::uint64_t, 9> contexts{};
  const target at{ends, backing::own_buffer, local.size()};
  start_many(ends, at.key, local, contexts);
  BOOST_TEST(!ends.a.is_flushed());
  ends.close(ends.a);
  BOOST_TEST(count_failures(ends.sent, errc::shutdown) == 12U);
}

ODEON_REMOTE_CONTRACT(a_lost_peer_completes_each_operation_once) {
  std::vector<std::byte> local(16 * mib);
  for (const backing kind : backings) {
    two_ends fresh{ends.kind()};
    std::array<std::uint64_t, 9> contexts{};
    target at{fresh, kind, local.size()};
    const bool is_mapped = !fresh.a.mapped(fresh.to_b, at.key).empty();
    fresh.a.subscribe(7, fresh.inbox);
    fresh.fence();
    const std::size_t count = start_many(fresh, at.key, local, contexts);
    fresh.close(fresh.b);
    BOOST_TEST(fresh.next(fresh.inbox).kind == event::peer_lost);
    fresh.drive_until([&] { return fresh.sent.size() >= count && fresh.a.is_flushed(); });
    BOOST_TEST((count_failures(fresh.sent, errc::peer_lost) == 0) == is_mapped);
    BOOST_TEST(failed_with(at.put(0, pattern(8)), errc::peer_lost, "put to peer 0"));
  }
}

ODEON_CONTRACT(threads_put_get_and_count_together) {
  constexpr std::size_t threads = 4;
  constexpr std::size_t rounds = 100;
  constexpr std::size_t cell = 5000;
  constexpr std::size_t cells = threads * rounds;
  const atomic_step increment{atomic_type::uint64, atomic_action::add, 1};
  const auto source = pattern(cells * cell, ends.seed());
  for (const backing kind : backings) {
    const target at{ends, kind, 8 + source.size()};
    const target filled{ends, kind, source.size()};
    std::memcpy(filled.memory.data(), source.data(), source.size());
    std::vector<std::byte> fetched(source.size());
    std::vector<std::uint64_t> tickets(2 * cells);
    const auto work = [&](std::size_t first) {
      for (std::size_t i = first; i < cells; i += threads) {
        const std::size_t offset = i * cell;
        ends.a.put(ends.to_b, at.key, 8 + offset, &source[offset], {cell}, ends.sent, nullptr)
            .value();
        ends.a.get(ends.to_b, filled.key, offset, &fetched[offset], {cell}, ends.sent, nullptr)
            .value();
        ends.a.update(ends.to_b, at.key, 0, increment, tickets[i], ends.sent, nullptr).value();
        tickets[cells + i] = increment.apply(at.memory.data());
        if (i % 9 == 0) ends.b.register_memory(shared_pages::create(8).value()).value();
      }
    };
    std::vector<std::future<void>> running;
    for (std::size_t first = 0; first < threads; ++first) {
      running.push_back(std::async(std::launch::async, work, first));
      // No two calls on a simulated network may overlap.
      if (ends.transport() == "sim") running.back().wait();
    }
    for (std::size_t n = 0; n < 3 * cells; ++n) ends.next(ends.sent).status.value();
    for (auto& each : running) each.get();

    BOOST_TEST((same(at.memory.subspan(8), source) && same(fetched, source)));
    std::ranges::sort(tickets);
    for (std::size_t i = 0; i < tickets.size(); ++i) BOOST_TEST_REQUIRE(tickets[i] == i);
  }
}

BOOST_AUTO_TEST_CASE(an_operation_finishes_while_both_drivers_sleep) {
  const auto local = pattern(5 * mib);
  for (const char* transport : {"self", "shm", "tcp", addressed_tcp, ofi_under_test()}) {
    for (const backing kind : backings) {
      two_ends ends{transport};
      const target at{ends, kind, local.size()};
      std::array<std::promise<result<>>, 100> outcomes;
      std::atomic<bool> has_ended{false};
      auto ours = std::async(std::launch::async, [&] {
        for (auto& each : outcomes) {
          sleep_until(ends.a, [&] { return !ends.sent.empty(); });
          each.set_value(ends.sent.pop()->status);
        }
      });
      auto theirs = std::async(std::launch::async, [&] {
        if (&ends.a != &ends.b) sleep_until(ends.b, [&] { return has_ended.load(); });
      });
      for (std::size_t i = 1; i <= outcomes.size(); ++i) {
        const shape moved{i % 50 == 0 ? local.size() : 8};
        auto outcome = outcomes.at(i - 1).get_future();
        ends.a.put(ends.to_b, at.key, 0, local.data(), moved, ends.sent, nullptr).value();
        BOOST_TEST_REQUIRE((outcome.wait_for(patience) == std::future_status::ready), transport);
        outcome.get().value();
      }
      has_ended = true;
      ends.b.wake();
      ours.get();
      theirs.get();
      BOOST_TEST(same(at.memory, local));
    }
  }
}

ODEON_CONTRACT(the_reserved_tag_is_refused) {
  ends.fence();
  BOOST_TEST(failed_with(ends.a.post(ends.to_b, reserved_tag, pattern(40)), errc::invalid_argument,
                         "reserved"));
  BOOST_TEST(
      failed_with(ends.a.send(ends.to_b, reserved_tag, {}, ends.sent), errc::invalid_argument));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
