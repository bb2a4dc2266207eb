#include "odeon/runtime/detail/launch/launch_protocol.hpp"

#include <boost/test/unit_test.hpp>

#include "support/raw_knock.hpp"

namespace odeon::test {

namespace launch = detail::launch;

BOOST_AUTO_TEST_SUITE(launch_protocol)

BOOST_AUTO_TEST_CASE(only_a_whole_knock_is_answered_and_none_leaves_a_descriptor_open) {
  const auto [inside, outside] = launch::make_launcher_socket().value();
  const auto version = std::as_bytes(std::span{&launch::version, 1});
  for (std::size_t size = 0; size <= version.size(); ++size) {
    for (std::size_t copies = 0; copies <= raw_knock::most_copies; ++copies) {
      BOOST_TEST_CONTEXT(size << " bytes and " << copies << " descriptors") {
        const raw_knock sent{outside.get(), version.first(size), copies};
        const bool is_answered = launch::answer(inside.get()).has_value();
        BOOST_TEST(is_answered == (size == version.size() && copies != 0));
        BOOST_TEST(sent.is_closed());
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_message_was_sent_in_the_past_whatever_it_says) {
  const auto [inside, outside] = launch::make_launcher_socket().value();
  const launch::connection rank = launch::knock(outside.get()).value();
  launch::connection launcher = launch::answer(inside.get()).value().line;
  for (const duration claimed : {duration::min(), duration::max()}) {
    const std::array<std::int64_t, 3> header{static_cast<std::int64_t>(launch::kind::abort),
                                             claimed.count(), 0};
    BOOST_TEST_REQUIRE(::send(rank.fd(), header.data(), sizeof header, 0) ==
                       ssize_t{sizeof header});
    BOOST_TEST_REQUIRE(launcher.receive());
    const time_point sent = launcher.next().value().sent;
    BOOST_TEST((sent >= time_point{} && sent <= real_clock{}.now()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
