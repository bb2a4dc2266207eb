// The rounds of start-up, among ranks that are threads with an allgather of their own.

#include <algorithm>
#include <barrier>
#include <boost/test/unit_test.hpp>
#include <stdexcept>
#include <thread>

#include "launch/survey.hpp"
#include "support/process.hpp"

namespace odeon::test {
namespace {

using fields = detail::meeting::fields;

/// What each of three ranks returns, or the text of what it throws.
words among_three(const std::function<std::string(detail::meeting&)>& each,
                  const std::vector<int>& claimed_ranks = {0, 1, 2}) {
  words outcomes(3);
  std::vector<std::span<const std::byte>> parts(3);
  std::barrier together{3};
  const auto be = [&](std::size_t index) {
    const auto allgather = [&](std::span<const std::byte> mine, std::span<std::byte> all) {
      parts[index] = mine;
      together.arrive_and_wait();
      detail::check(all.size() == 3 * mine.size() && parts[0].size() == mine.size(),
                    "every rank gives as many bytes");
      for (auto next = all.begin(); const auto& part : parts)
        next = std::ranges::copy(part, next).out;
      together.arrive_and_wait();
    };
    const membership members{claimed_ranks[index], 3, allgather};
    try {
      const auto line = detail::open_bootstrap(members).value();
      detail::meeting talks{*line, detail::meeting::failing::together};
      outcomes[index] = each(talks);
    } catch (const error& failure) {
      outcomes[index] = failure.what();
    }
  };
  {
    const std::jthread first{be, 0};
    const std::jthread second{be, 1};
    be(2);
  }
  return outcomes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(meeting)

BOOST_AUTO_TEST_CASE(fields_of_any_length_and_content_arrive_by_rank) {
  const auto said_by = [](int rank) {
    return fields{std::string(1000 * static_cast<std::size_t>(rank), '\0'), "12:3"};
  };
  const words outcomes = among_three([&](detail::meeting& talks) {
    const auto heard = talks.share(2, [&] { return said_by(talks.rank()); });
    return heard == std::vector{said_by(0), said_by(1), said_by(2)} ? "same" : "other";
  });
  BOOST_TEST(outcomes == words(3, "same"), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_failed_step_fails_the_next_round_on_every_rank) {
  const words outcomes = among_three([](detail::meeting& talks) {
    talks.attempt([&] {
      if (talks.rank() == 1) throw std::runtime_error{"no coffee"};
    });
    return take_survey(talks, "binary", {}).one_host ? "one host" : "several";
  });
  const std::string others = "rank 1 cannot start: no coffee";
  BOOST_TEST(outcomes == (words{others, "no coffee", others}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(ranks_must_ask_for_one_transport) {
  const words outcomes = among_three([](detail::meeting& talks) {
    return take_survey(talks, "binary", {.transport = talks.rank() == 2 ? "shm" : "auto"}).one_host
               ? "one"
               : "two";
  });
  BOOST_TEST(
      outcomes == words(3, R"(the setting transport is "auto" on rank 0, but "shm" on rank 2)"),
      boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_round_of_another_shape_is_refused) {
  const words outcomes = among_three([](detail::meeting& talks) {
    return talks.share(1, [&] { return fields(talks.rank() == 1 ? 2 : 1); })[0][0];
  });
  for (const std::string& each : outcomes) BOOST_TEST(contains(each, "what rank 1 said"), each);
}

BOOST_AUTO_TEST_CASE(a_wrong_membership_is_named) {
  const words outcomes = among_three(
      [](detail::meeting& talks) { return talks.share(1, [] { return fields(1); })[0][0]; },
      {0, 2, 1});
  BOOST_TEST(outcomes == words(3, "the membership's allgather put rank 2 of 3 in place 1 of 3"),
             boost::test_tools::per_element());
  BOOST_TEST(contains(detail::open_bootstrap({2, 2, {}}).error().what(), "rank 2 of 2"));
  BOOST_TEST(contains(detail::open_bootstrap({0, 2, {}}).error().what(), "no allgather"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
