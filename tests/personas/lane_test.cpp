#include <boost/test/unit_test.hpp>
#include <thread>
#include <vector>

#include "odeon/personas/detail/personas/callback_lane.hpp"

namespace odeon::detail {

BOOST_AUTO_TEST_SUITE(lanes)

BOOST_AUTO_TEST_CASE(each_producer_keeps_its_order_through_spills) {
  constexpr std::size_t producers = 3;
  constexpr int each = 200'000;
  callback_lane lane;
  std::array<int, producers> next{};
  int out_of_order = 0;
  std::vector<std::jthread> threads;
  threads.reserve(producers);
  for (std::size_t producer = 0; producer < producers; ++producer)
    threads.emplace_back([&, producer] {
      for (int count = 0; count < each; ++count)
        lane.push([&, producer, count] { out_of_order += next[producer]++ != count ? 1 : 0; });
    });
  for (std::size_t done = 0; done < producers * each;) {
    if (callback work = lane.pop()) {
      work();
      ++done;
    } else {
      std::this_thread::yield();
    }
  }
  threads.clear();
  BOOST_TEST(out_of_order == 0);
  BOOST_TEST(lane.empty());
}

BOOST_AUTO_TEST_CASE(a_callback_of_any_size_is_destroyed_once) {
  const auto token = std::make_shared<int>(0);
  {
    callback_lane lane;
    for (int count = 0; count < 300; ++count) {
      lane.push([token] { ++*token; });
      lane.push([token, ballast = std::array<int, 100>{}] { *token += 10 + ballast[0]; });
    }
    lane.pop()();
    lane.pop()();
    BOOST_TEST(token.use_count() == 599);
  }
  BOOST_TEST((*token == 11 && token.use_count() == 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::detail
