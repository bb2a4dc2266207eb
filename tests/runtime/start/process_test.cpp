#include "launch/this_process.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <thread>

#include "support/process.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(this_process)

BOOST_AUTO_TEST_CASE(the_identity_is_the_build_id_that_readelf_shows) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const outcome notes = run({"env", "LC_ALL=C", "readelf", "--notes", self});
  BOOST_TEST(contains(notes.out, "Build ID: " + detail::binary_identity() + "\n"), notes);
}

BOOST_AUTO_TEST_CASE(a_new_thread_is_listed) {
  std::vector<int> expected = detail::thread_ids();
  BOOST_TEST(std::ranges::count(expected, ::gettid()) == 1);
  std::vector<int> seen;
  std::thread{[&] {
    expected.push_back(::gettid());
    seen = detail::thread_ids();
  }}.join();
  std::ranges::sort(expected);
  BOOST_TEST(seen == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
