#include "odeon/qos/detail/protocols/link.hpp"

#include <boost/test/unit_test.hpp>
#include <string_view>

namespace odeon::qos {
namespace {

constexpr peer ann{.id = 0, .incarnation = 11, .may = {}};
constexpr peer bob{.id = 1, .incarnation = 22, .may = {}};
constexpr job_key key{std::byte{7}};
constexpr credit_limits limits{.soft = 1000, .hard = 4000};

template <class T>
bool refused_with(const result<T>& outcome, std::string_view part) {
  return !outcome && outcome.error().code() == errc::refused &&
         std::string_view{outcome.error().what()}.find(part) != std::string_view::npos;
}

auto says(std::string_view part) {
  return [part](const error& failure) {
    return failure.code() == errc::malformed &&
           std::string_view{failure.what()}.find(part) != std::string_view::npos;
  };
}

std::vector<std::byte> sealed(link& from, std::uint8_t lane = 1) {
  std::vector<std::byte> frame(sizeof(frame_header));
  from.seal(frame, lane);
  return frame;
}

struct open_pair {
  open_pair() {
    right.accept_hello(read_hello(left.greet(key), key, bob).value()).value();
    left.accept_hello(read_hello(right.greet(key), key, ann).value()).value();
  }

  link left{ann, bob, limits};
  link right{bob, ann, limits};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(handshake)

BOOST_AUTO_TEST_CASE(another_key_is_refused) {
  const auto frame = link{ann, bob, limits}.greet(job_key{std::byte{8}});
  BOOST_TEST(refused_with(read_hello(frame, key, bob), "not signed with the job's key"));
}

BOOST_AUTO_TEST_CASE(another_version_is_refused_naming_both) {
  const auto frame = write_hello({.to = bob.id, .to_incarnation = bob.incarnation}, key, 9);
  BOOST_TEST(refused_with(read_hello(frame, key, bob), "version 9, and its receiver speaks 1"));
}

BOOST_AUTO_TEST_CASE(no_changed_bit_or_length_passes) {
  auto frame = link{ann, bob, limits}.greet(key);
  BOOST_TEST(read_hello(frame, key, bob).value().soft_limit == limits.soft);
  for (std::size_t bit = 0; bit < frame.size() * 8; ++bit) {
    frame[bit / 8] ^= std::byte{1} << bit % 8;
    BOOST_TEST(!read_hello(frame, key, bob));
    frame[bit / 8] ^= std::byte{1} << bit % 8;
  }
  for (std::size_t size = 0; size < frame.size(); ++size)
    BOOST_TEST(!read_hello({frame.data(), size}, key, bob));
  frame.push_back({});
  BOOST_TEST(!read_hello(frame, key, bob));
}

BOOST_AUTO_TEST_CASE(a_hello_is_good_for_one_link_once) {
  const auto frame = link{ann, bob, limits}.greet(key);
  const peer reborn_bob{.id = 1, .incarnation = 23, .may = {}};
  const peer reborn_ann{.id = 0, .incarnation = 12, .may = {}};
  BOOST_TEST(refused_with(read_hello(frame, key, reborn_bob), "another peer or incarnation"));

  const hello greeting = read_hello(frame, key, bob).value();
  BOOST_TEST(refused_with(link(bob, reborn_ann, limits).accept_hello(greeting), "incarnation"));
  link right{bob, ann, limits};
  right.accept_hello(greeting).value();
  BOOST_TEST(refused_with(right.accept_hello(greeting), "twice"));
}

BOOST_AUTO_TEST_CASE(a_refusal_stays_short_text) {
  BOOST_TEST(read_refusal(write_refusal({errc::refused, "no\x1b[2J\nway"})) == "no?[2J?way");
  BOOST_TEST(read_refusal(write_refusal({errc::refused, std::string(9000, 'x')})).size() < 200U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(links)

BOOST_AUTO_TEST_CASE(nothing_is_accepted_before_the_hello) {
  link left{ann, bob, limits};
  link right{bob, ann, limits};
  BOOST_CHECK_EXCEPTION(right.accept(sealed(left)), error, says("before the hello"));
}

BOOST_FIXTURE_TEST_CASE(a_lost_frame_is_noticed, open_pair) {
  BOOST_TEST(right.accept(sealed(left, 3)) == 3);
  sealed(left);
  BOOST_CHECK_EXCEPTION(right.accept(sealed(left)), error, says("lost or repeated"));
}

BOOST_FIXTURE_TEST_CASE(a_repeated_or_short_frame_is_noticed, open_pair) {
  const auto frame = sealed(left);
  BOOST_CHECK_EXCEPTION(right.accept({frame.data(), 15}), error, says("shorter"));
  right.accept(frame);
  BOOST_CHECK_EXCEPTION(right.accept(frame), error, says("lost or repeated"));
}

BOOST_FIXTURE_TEST_CASE(credit_rides_on_any_frame, open_pair) {
  left.sending().charge(1200);
  BOOST_TEST(!left.sending().has_room());
  BOOST_TEST(!right.receiving().release(100));
  BOOST_TEST(right.receiving().release(200));
  left.accept(sealed(right));
  BOOST_TEST(left.sending().outstanding() == 900U);
  BOOST_TEST(right.receiving().unreported() == 0U);
}

BOOST_FIXTURE_TEST_CASE(invented_credit_is_refused, open_pair) {
  BOOST_TEST(right.receiving().release(500));
  BOOST_CHECK_EXCEPTION(left.accept(sealed(right)), error, says("never taken"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(records)

BOOST_AUTO_TEST_CASE(lengths_are_checked_against_the_frame) {
  std::vector<std::byte> frame(record_header_size + 3);
  write_record_header(frame.data(), max_record_kind, 3);
  fabric::bytes rest = frame;
  const record first = take_record(rest);
  BOOST_TEST((first.kind == max_record_kind && first.body.size() == 3 && rest.empty()));

  for (const std::size_t size : {std::size_t{4}, std::size_t{1} << 32, max_record_size}) {
    write_record_header(frame.data(), 1, size);
    rest = frame;
    BOOST_CHECK_EXCEPTION(take_record(rest), error, says("longer than its frame"));
  }
  rest = {frame.data(), 7};
  BOOST_CHECK_EXCEPTION(take_record(rest), error, says("inside a record's header"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos
