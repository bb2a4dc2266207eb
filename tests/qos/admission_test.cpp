#include "odeon/qos/detail/protocols/admission.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>

namespace odeon::test {
namespace {

namespace admission = qos::detail;

constexpr qos::job_key service_key{std::byte{7}};
constexpr std::array<std::byte, 3> own_address{std::byte{1}, std::byte{2}, std::byte{3}};

admission::challenge challenge_number(int number) {
  return {static_cast<std::byte>(number)};
}

/// A whole admission, with its frames.
struct recording {
  recording() {
    knock = client.knock();
    challenge = server.answer_knock(knock).value();
    proof = client.prove(challenge, own_address).value();
    welcome = server.write_welcome({{5, 6, 7}, {std::byte{9}}});
  }

  admission::applicant client{service_key, challenge_number(1)};
  admission::responder server{service_key, challenge_number(2)};
  admission::frame_bytes knock, challenge, proof, welcome;
};

template <class T>
void check_turned_away(const result<T>& outcome, std::string_view part) {
  BOOST_REQUIRE(!outcome);
  BOOST_TEST((outcome.error().code() == errc::refused));
  BOOST_TEST(std::string_view{outcome.error().what()}.find(part) != std::string_view::npos,
             outcome.error().what());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(admissions)

BOOST_AUTO_TEST_CASE(both_ends_agree_on_a_key_that_no_other_link_has) {
  const recording whole;
  BOOST_TEST(std::ranges::equal(whole.server.read_proof(whole.proof).value(), own_address));
  const admission::welcome greeting = whole.client.read_welcome(whole.welcome).value();
  BOOST_TEST(greeting.terms.queue == 7U);
  BOOST_TEST(greeting.address.size() == 1U);
  BOOST_TEST((whole.client.link_key() == whole.server.link_key()));
  admission::responder later{service_key, challenge_number(3)};
  BOOST_REQUIRE(later.answer_knock(whole.knock));
  BOOST_TEST((later.link_key() != whole.server.link_key()));
}

BOOST_AUTO_TEST_CASE(a_recording_is_of_no_use) {
  const recording whole;
  admission::responder later_server{service_key, challenge_number(3)};
  BOOST_REQUIRE(later_server.answer_knock(whole.knock));
  check_turned_away(later_server.read_proof(whole.proof), "key is not the server's");

  admission::applicant later_client{service_key, challenge_number(4)};
  BOOST_REQUIRE(later_client.prove(whole.challenge, {}));
  check_turned_away(later_client.read_welcome(whole.welcome), "cannot prove");

  // Nor is a client's own proof, sent back to it.
  admission::frame_bytes reflected = whole.proof;
  reflected[0] = whole.welcome[0];
  check_turned_away(whole.client.read_welcome(reflected), "cannot prove");
}

BOOST_AUTO_TEST_CASE(no_bit_can_be_changed_and_no_byte_left_off) {
  const recording whole;
  for (const admission::frame_bytes* frame : {&whole.proof, &whole.welcome}) {
    const auto is_taken = [&](fabric::bytes changed) {
      return whole.server.read_proof(changed) || whole.client.read_welcome(changed);
    };
    BOOST_TEST(is_taken(*frame));
    for (std::size_t bit = 0; bit < 8 * frame->size(); ++bit) {
      admission::frame_bytes changed = *frame;
      changed[bit / 8] ^= std::byte{1} << bit % 8;
      BOOST_TEST(!is_taken(changed));
      BOOST_TEST(!is_taken(fabric::bytes{*frame}.first(bit / 8)));
    }
  }
  for (std::size_t size = 0; size < whole.knock.size(); ++size) {
    admission::responder server{service_key, {}};
    check_turned_away(server.answer_knock(fabric::bytes{whole.knock}.first(size)),
                      "no Odeon client");
  }
}

BOOST_AUTO_TEST_CASE(another_version_is_named_whatever_follows_it) {
  admission::responder server{service_key, {}};
  admission::frame_bytes knock = admission::applicant{service_key, {}}.knock(77);
  knock.resize(300);
  check_turned_away(server.answer_knock(knock),
                    "client speaks protocol version 77, and the server 1");
}

BOOST_AUTO_TEST_CASE(a_farewell_stays_text) {
  const error read =
      *admission::read_farewell(admission::write_farewell({errc::overloaded, "a\x1b[2J\nb"}));
  BOOST_TEST((read.code() == errc::overloaded));
  BOOST_TEST(read.what() == std::string{"a?[2J?b"});
}

BOOST_AUTO_TEST_CASE(a_key_is_read_as_editors_save_it) {
  qos::job_key key{};
  qos::fill_random(key);
  const std::string text = admission::key_to_text(key);
  std::string capitals = text;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  for (const std::string& saved : {text, text + "\r\n\r\n", "\xef\xbb\xbf\n " + capitals + "\n"})
    BOOST_TEST((admission::key_from_text(saved) == key));
  for (const std::string& wrong : {text.substr(2), text + "00", text + "x", std::string{}})
    BOOST_TEST(!admission::key_from_text(wrong));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
