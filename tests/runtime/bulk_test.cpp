#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using words = std::vector<std::uint32_t>;

constexpr bulk_options small_chunks{.chunk = 10'000, .max_memory = 40'000};

words pattern(std::size_t count, std::uint32_t salt = 0) {
  words made(count);
  for (std::uint32_t& each : made) each = salt = salt * 1'664'525 + 1'013'904'223;
  return made;
}

const std::array<testing::cluster_options, 2>& both_networks() {
  static const std::array<testing::cluster_options, 2> both{
      {{}, {.datagrams = true, .faults = {.drop = 0.1, .duplicate = 0.02, .reorder = 0.1}}}};
  return both;
}

/// Each rank's end of one transfer from rank 0 to rank 1.
bulk_transfer own_end(runtime& rt, words& memory) {
  return rt.rank() == 0 ? rt.send_bulk(1, 0, memory, small_chunks) : rt.receive_bulk(0, 0, memory);
}

struct sizes_state {
  std::vector<unsigned long> sizes;
};

caf::behavior measurer(caf::stateful_actor<sizes_state>* self) {
  return {[self](const words& part) {
            self->state.sizes.push_back(part == pattern(part.size()) ? part.size() : 0);
          },
          [self](caf::get_atom) { return self->state.sizes; }};
}

struct reason_state {
  std::string text;
};

/// Monitors an actor, and answers `caf::get_atom` with the reason of its end.
caf::behavior mourner(caf::stateful_actor<reason_state>* self, const caf::actor& watched) {
  self->monitor(watched);
  self->set_down_handler([self](const caf::down_msg& down) {
    self->state.text = down.reason ? detail::from_actor_error(down.reason).what() : "normal";
  });
  return {[self](caf::get_atom) { return self->state.text; }};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(bulk_transfers)

BOOST_AUTO_TEST_CASE(transfers_pair_up_in_order_for_each_tag) {
  for (const testing::cluster_options& network : both_networks())
    for (const int receiver : {0, 1})
      simulate(network, [&](runtime& rt) -> task<> {
        const std::array data{pattern(100'000, 1), pattern(0), pattern(1, 2), pattern(2'500, 3)};
        std::array<words, 4> found;
        promise<> all;
        for (std::size_t index = 0; rt.rank() == 0 && index < 4; ++index)
          rt.send_bulk(receiver, index == 0 ? "first" : "rest", data[index], small_chunks)
              .done(all);
        for (const std::size_t index : {1U, 2U, 3U, 0U}) {
          if (rt.rank() != receiver) break;
          found[index].resize(100'001);
          const bulk_transfer next =
              rt.receive_bulk(0, index == 0 ? "first" : "rest", found[index]);
          found[index].resize(co_await next.done() / 4);
        }
        co_await all.finalize();
        BOOST_TEST((rt.rank() != receiver || found == data));
      });
}

BOOST_AUTO_TEST_CASE(both_ends_report_progress_and_are_actors) {
  simulate(2, [](runtime& rt) -> task<> {
    const words data = pattern(250'000);
    words memory = rt.rank() == 0 ? data : words(data.size());
    const bulk_transfer own = own_end(rt, memory);
    const caf::actor handle = own.actor();
    bool has_ended = false;
    handle->attach_functor([&](const caf::error& reason) { has_ended = !reason; });
    const std::uint64_t part = co_await own.reached(400'000);
    BOOST_TEST((part >= 400'000 && part <= 400'000 + small_chunks.max_memory));
    BOOST_TEST(std::equal(data.begin(), data.begin() + 100'000, memory.begin()));
    const auto seen = co_await rt.request<bulk_progress>(handle, caf::get_atom_v);
    BOOST_TEST((seen.done >= part && seen.done < seen.total && seen.total == 1'000'000));
    BOOST_TEST(co_await own.done() == 1'000'000U);
    BOOST_TEST(has_ended);
    BOOST_TEST(memory == data);
  });
}

BOOST_AUTO_TEST_CASE(a_transfer_keeps_little_on_its_way_while_calls_share_its_link) {
  simulate(2, [](runtime& rt) -> task<> {
    constexpr std::size_t mib = std::size_t{1} << 20;
    dist<std::vector<char>> memory{rt.world(), std::vector<char>(24 * mib, rt.rank() == 0 ? 1 : 0)};
    const bulk_transfer own =
        rt.rank() == 0 ? rt.send_bulk(1, 0, *memory) : rt.receive_bulk(0, 0, *memory);
    const auto count_arrived = [](const std::vector<char>& found) {
      const auto end = std::ranges::partition_point(found, [](char each) { return each != 0; });
      return static_cast<std::size_t>(end - found.begin());
    };
    for (std::size_t before = 0; rt.rank() == 0 && before != memory->size();) {
      const std::size_t now = co_await rt.rpc(1, count_arrived, memory);
      // The first chunks have left before the first call.
      if (before > bulk_options{}.max_memory) BOOST_TEST_REQUIRE(now - before < mib);
      BOOST_TEST_REQUIRE(own.progress().done % bulk_options{}.chunk == 0U);
      before = now;
    }
    BOOST_TEST(co_await own.done() == memory->size());
    co_await rt.quiesce();
  });
}

BOOST_AUTO_TEST_CASE(either_end_cancels_and_the_memory_is_then_left_alone) {
  for (const testing::cluster_options& network : both_networks())
    for (const int stopper : {0, 1})
      simulate(network, [&](runtime& rt) -> task<> {
        words memory = pattern(500'000, static_cast<std::uint32_t>(rt.rank()));
        const bulk_transfer own = own_end(rt, memory);
        co_await own.reached(1);
        if (rt.rank() == stopper && stopper == 0) own.cancel();
        if (rt.rank() == stopper && stopper == 1)
          caf::anon_send_exit(own.actor(), caf::exit_reason::kill);
        check_error(co_await own.done().result(), errc::cancelled,
                    stopper == 0 ? "its sender has stopped it" : "its receiver has stopped it");
        const words at_the_end = memory;
        co_await rt.quiesce();
        BOOST_TEST(memory == at_the_end);
        BOOST_TEST(co_await own_end(rt, memory).done() == 2'000'000U);
      });
}

BOOST_AUTO_TEST_CASE(an_end_takes_its_messages_in_order_from_a_mailbox) {
  simulate_first({}, [](runtime& rt) -> task<> {
    words memory(10);
    const bulk_transfer own = own_end(rt, memory);
    const future<bulk_progress> before = rt.request<bulk_progress>(own.actor(), caf::get_atom_v);
    BOOST_TEST(!before.is_ready());
    caf::anon_send_exit(own.actor(), caf::exit_reason::normal);
    co_await rt.post(own.actor(), "a message that it ignores");
    BOOST_TEST(!co_await rt.request(own.actor(), 7).result());
    BOOST_TEST((co_await before).total == 40U);
    BOOST_TEST((co_await rt.request<bulk_progress>(own.actor(), caf::get_atom_v)).total == 40U);
    caf::anon_send_exit(own.actor(), caf::exit_reason::user_shutdown);
    check_error(co_await own.done().result(), errc::cancelled, "its sender has stopped it");
    BOOST_TEST(!co_await rt.request(own.actor(), caf::get_atom_v).result());
  });
}

BOOST_AUTO_TEST_CASE(a_linked_actor_on_another_rank_cancels_and_a_monitor_hears_of_it) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto fail_linked = [](runtime& there, const caf::actor& other) {
      there.system().spawn([other](caf::event_based_actor* self) {
        self->link_to(other);
        self->quit(caf::exit_reason::user_shutdown);
      });
    };
    words memory(10);
    const caf::actor end = own_end(rt, memory).actor();
    const caf::actor watcher = co_await rt.spawn_on<mourner>(1, end);
    co_await rt.sleep(1ms);
    co_await rt.rpc(1, fail_linked, end);
    co_await rt.sleep(1ms);
    BOOST_TEST(co_await rt.request<std::string>(watcher, caf::get_atom_v) ==
               "bulk transfer to rank 1: its sender has stopped it");
  });
}

BOOST_AUTO_TEST_CASE(the_other_end_dies_at_any_moment) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    const int victim = static_cast<int>(seed % 2);
    words victims_memory(50'000);
    simulate(surviving(3, {death(victim, 40us * seed)}, seed), [&](runtime& rt) -> task<> {
      while (rt.rank() == victim)
        static_cast<void>(co_await own_end(rt, victims_memory).done().result());
      for (result<std::uint64_t> outcome = 0U; rt.rank() != 2 && outcome;) {
        words memory(victims_memory.size());
        const bulk_transfer own = own_end(rt, memory);
        const caf::actor watcher = rt.system().spawn(mourner, own.actor());
        outcome = co_await own.done().result();
        if (outcome) continue;
        check_error(outcome, errc::peer_lost, "bulk transfer");
        co_await rt.sleep(1ms);
        BOOST_TEST(co_await rt.request<std::string>(watcher, caf::get_atom_v) ==
                   outcome.error().what());
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(a_transfer_is_cancelled_before_the_ends_meet) {
  simulate(2, [](runtime& rt) -> task<> {
    words memory(10);
    for (const int early : {1, 0}) {
      if (rt.rank() == early) {
        const bulk_transfer own = own_end(rt, memory);
        check_error(co_await own.done(options{.deadline = 1ms}).result(), errc::timed_out, "bulk");
        own.cancel();
        check_error(co_await own.done().result(), errc::cancelled, "has stopped it");
      }
      co_await rt.quiesce();
    }
    if (rt.rank() == 1)
      check_error(co_await own_end(rt, memory).done().result(), errc::cancelled,
                  "bulk transfer from rank 0: its sender has stopped it");
    BOOST_TEST(co_await own_end(rt, memory).done() == 40U);
  });
}

BOOST_AUTO_TEST_CASE(misuse_is_named) {
  const result<int> ended = try_job({}, [](runtime& rt) -> task<> {
    words memory(rt.rank() == 0 ? 11 : 10);
    check_error(co_await own_end(rt, memory).done().result(), errc::too_large,
                "its 44 bytes do not fit the receiver's 40");
    check_throws([&] { rt.send_bulk(2, 0, memory); }, errc::invalid_argument, "no rank 2");
    check_throws([&] { rt.send_bulk(1, 0, memory, {.chunk = 0}); }, errc::invalid_argument,
                 "chunk");
    if (rt.rank() == 1) co_await own_end(rt, memory).done();
  });
  check_error(ended, errc::deadlock, "rank 1 waits for 1 bulk transfer from rank 0");
}

BOOST_AUTO_TEST_CASE(large_calls_and_messages_take_transfers_and_keep_their_order) {
  const std::vector<unsigned long> sizes{3, 1'200'000, 5, 1'100'000, 1'300'000, 1};
  for (const testing::cluster_options& network : both_networks())
    simulate(network, [&](runtime& rt) -> task<> {
      dist<std::vector<unsigned long>> called{rt.world(), {}};
      const int other = 1 - rt.rank();
      const caf::actor target = co_await rt.spawn_on<measurer>(other);
      for (const std::size_t size : sizes) {
        const words part = pattern(size);
        static_cast<void>(rt.post(target, part));
        static_cast<void>(rt.post(
            other,
            [](std::vector<unsigned long>& seen, const words& given) {
              seen.push_back(given == pattern(given.size()) ? given.size() : 0);
            },
            called, part));
      }
      BOOST_TEST(co_await rt.request<std::vector<unsigned long>>(target, caf::get_atom_v) == sizes);
      BOOST_TEST((co_await rt.rpc(other, [] { return pattern(2'000'000); }) == pattern(2'000'000)));
      co_await rt.quiesce();
      BOOST_TEST(*called == sizes);
    });
}

BOOST_AUTO_TEST_CASE(an_urgent_channel_passes_a_large_call) {
  simulate_first({.datagrams = true}, [](runtime& rt) -> task<> {
    const channel urgent = co_await rt.open_channel(1, qos::noop{});
    const words large(8'000'000);
    const future<> slow = rt.rpc(1, [](const words&) {}, large);
    co_await urgent.send(0, 0);
    co_await urgent.close();
    BOOST_TEST(!slow.is_ready());
    co_await slow;
    co_await read_waiting(rt, 1, 0);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
