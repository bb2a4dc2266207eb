#include <boost/test/unit_test.hpp>
#include <cstring>
#include <thread>

#include "odeon/qos/detail/engine/call_batch.hpp"

namespace odeon::detail {

/// No record of these tests holds an actor's handle.
class handle_table {};

namespace {

constexpr std::uint32_t numbered = first_lane_record;

/// An engine on `shm`, whose records each hold a number.
struct engine_end final : engine_host {
  explicit engine_end(std::uint32_t rank)
      : engine{*endpoint,
               time,
               {.self = {.id = rank, .incarnation = 1, .may = {}},
                .size = 2,
                .limits = {.soft = 1 << 20, .hard = 1 << 24},
                .max_message = 1 << 20},
               *this,
               handles,
               [this](const error& cause) { failure = cause.what(); }} {
    engine.set_handler(
        numbered, [this](peer_link&, const qos::record& record, std::uint64_t) { note(record); });
  }

  void on_calls(peer_link&, fabric::buffer&& frame, bool) override {
    for (fabric::bytes rest = frame.view().subspan(sizeof(qos::frame_header)); !rest.empty();)
      note(qos::take_record(rest));
  }
  void on_loss(peer_link&) override {}
  void on_death(int, const error&) override {}
  void run_after(duration, callback) override {}
  void run_soon(callback work) override { soon = std::move(work); }

  void note(const qos::record& record) {
    reader in{record.body};
    in.read(&numbers.emplace_back(), sizeof(std::uint64_t));
    in.expect_end();
  }

  [[nodiscard]] fabric::buffer frame_of(std::uint64_t number, std::uint32_t kind = numbered) const {
    constexpr std::size_t body = sizeof(qos::frame_header) + qos::record_header_size;
    fabric::buffer frame = endpoint->buffers().take(body + sizeof number);
    qos::write_record_header(frame.data() + sizeof(qos::frame_header), kind, sizeof number);
    std::memcpy(frame.data() + body, &number, sizeof number);
    return frame;
  }

  std::unique_ptr<fabric::endpoint> endpoint = fabric::endpoint::open({}).value();
  /// It stands still, so that no batch grows old.
  virtual_clock time;
  handle_table handles;
  std::vector<std::uint64_t> numbers;
  std::string failure;
  callback soon;
  message_engine engine;
};

struct engine_pair {
  engine_pair() {
    const auto job = std::make_shared<roster>();
    for (const engine_end* each : {&sender, &receiver}) {
      const fabric::bytes address = each->endpoint->address();
      job->members.push_back({1, {address.begin(), address.end()}});
    }
    sender.engine.join(job);
    receiver.engine.join(job);
    link().introduce();
  }

  peer_link& link() { return sender.engine.to(1); }

  /// Calls `meanwhile` while it holds the link.
  bool send_in_place(std::uint64_t number, const auto& meanwhile) {
    return link().try_send_in_place(lane::calls, [&](std::byte* record) {
      meanwhile();
      qos::write_record_header(record, numbered, sizeof number);
      std::memcpy(record + qos::record_header_size, &number, sizeof number);
      return qos::record_header_size + sizeof number;
    });
  }

  void poll_until(const auto& is_done) {
    const time_point limit = real_clock{}.now() + std::chrono::seconds{30};
    while (!is_done()) {
      if (real_clock{}.now() > limit) BOOST_FAIL("the frames have not arrived");
      sender.engine.poll();
      receiver.engine.poll();
    }
  }

  void expect_numbers_below(std::uint64_t count) {
    poll_until([&] { return receiver.numbers.size() >= count; });
    BOOST_TEST_REQUIRE(receiver.numbers.size() == count);
    for (std::uint64_t number = 0; number < count; ++number)
      BOOST_TEST_REQUIRE(receiver.numbers[number] == number);
    BOOST_TEST(link().flow.charged() == receiver.engine.to(0).counts.arrived.load());
    BOOST_TEST(receiver.failure == "");
  }

  engine_end sender{0};
  engine_end receiver{1};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(engine, engine_pair)

BOOST_AUTO_TEST_CASE(a_sender_hands_its_frames_to_the_holder_and_goes_on) {
  std::size_t handed = 0;
  std::uint64_t charged_meanwhile = 0;
  const auto send_from_another_thread = [&] {
    std::jthread{[&] {
      for (std::uint64_t number = 1; number <= handed_frames::most; ++number) {
        fabric::buffer frame = sender.frame_of(number);
        const bool waits = number % 3 == 0 ? link().append(lane::direct, frame, true)
                                           : link().submit(frame, false, 0);
        handed += waits ? 1 : 0;
      }
      charged_meanwhile = link().flow.charged();
    }}.join();
  };
  BOOST_TEST_REQUIRE(send_in_place(0, send_from_another_thread));
  BOOST_TEST(handed == handed_frames::most);
  // Or else the job could seem quiet.
  BOOST_TEST(charged_meanwhile != 0U);
  expect_numbers_below(handed_frames::most + 1);
}

BOOST_AUTO_TEST_CASE(a_call_in_place_passes_nothing_that_waits) {
  // The ring fills several times, since the receiver does not poll.
  constexpr std::uint64_t count = 4 * fabric::shm::cell_count;
  std::uint64_t in_place = 0;
  for (std::uint64_t number = 0; number < count; ++number) {
    fabric::buffer frame = sender.frame_of(number);
    if (number % 7 == 5) {
      static_cast<void>(link().append(lane::direct, frame, true));
    } else if (send_in_place(number, [] {})) {
      ++in_place;
    } else {
      BOOST_TEST_REQUIRE(!link().submit(frame, false, 0));
    }
  }
  link().flush();
  BOOST_TEST(in_place > 0U);
  BOOST_TEST(in_place < fabric::shm::cell_count);
  expect_numbers_below(count);
}

BOOST_AUTO_TEST_CASE(a_short_answer_for_an_actor_leaves_at_once_and_is_charged) {
  for (std::uint64_t number = 0; number < 100; ++number) {
    fabric::buffer question = receiver.frame_of(number);
    BOOST_TEST_REQUIRE(!receiver.engine.to(0).append(lane::direct, question, false));
    poll_until([&] { return sender.numbers.size() > number; });
    fabric::buffer answer = sender.frame_of(number);
    BOOST_TEST_REQUIRE(!link().append(lane::direct, answer, true));
  }
  expect_numbers_below(100);
}

BOOST_AUTO_TEST_CASE(the_calls_of_a_run_that_outlasts_its_link_each_fail_once) {
  std::array<int, 3> failures{};
  const auto count = [](const pending_operation& call, reader*, const error* cause) noexcept {
    if (cause != nullptr && cause->code() == errc::peer_lost) ++*static_cast<int*>(call.receiver);
  };
  const pending_operation leader{"rpc", failures.data(), count};
  const auto fill = [](short_writer& out) { out.write("", 1); };
  call_batch batch{sender.engine, link()};
  batch.take_buffer();
  // After this one the link is not quiet, and the next waits for more.
  batch.add<1>(run_head<false, 0>{numbered, 0, {}}, fill);
  const std::uint64_t token = link().pending.add(leader);
  batch.add<1>(run_head<true, 0>{numbered + 1, token, {}}, fill);
  batch.note_leader(token, leader);
  for (int& each : std::span{failures}.subspan(1)) BOOST_TEST_REQUIRE(batch.follow<1>(&each, fill));
  link().lose({errc::peer_lost, "it has gone"});
  BOOST_TEST((failures == std::array{1, 0, 0}));
  batch.submit();
  BOOST_TEST((failures == std::array{1, 0, 0}));
  sender.soon();
  BOOST_TEST((failures == std::array{1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(replies_that_are_served_while_their_run_fails_reach_no_other_call) {
  struct call {
    std::function<void()> on_failure;
    int failures = 0;
    int answers = 0;
  };
  const auto note = [](const pending_operation& done, reader* value, const error*) noexcept {
    call& own = *static_cast<call*>(done.receiver);
    ++(value != nullptr ? own.answers : own.failures);
    if (own.on_failure) own.on_failure();
  };
  std::array<call, 3> calls;
  const std::uint64_t token = link().pending.add({"rpc", calls.data(), note});
  receiver_list followers;
  followers.reserve(sender.endpoint->buffers(), 2);
  for (call& each : std::span{calls}.subspan(1)) followers.push(&each);
  BOOST_TEST_REQUIRE(link().pending.add_followers(token, followers));
  // As the master may on another thread.
  calls[0].on_failure = [&] { link().pending.take_values(token, std::array<std::byte, 3>{}, 1); };
  link().lose({errc::peer_lost, "it has gone"});
  for (const call& each : calls) BOOST_TEST((each.failures == 1 && each.answers == 0));
}

BOOST_AUTO_TEST_CASE(a_record_with_no_handler_fails_the_job) {
  fabric::buffer frame = sender.frame_of(0, numbered + 1);
  BOOST_TEST_REQUIRE(!link().append(lane::direct, frame, false));
  poll_until([&] { return !receiver.failure.empty(); });
  BOOST_TEST(receiver.failure ==
             "a message from rank 0 could not be delivered: a record is of an unknown kind");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::detail
