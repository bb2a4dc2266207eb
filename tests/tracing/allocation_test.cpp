#include "jobs/jobs.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

boost::test_tools::assertion_result has_own_heap(boost::unit_test::test_unit_id) {
#if defined(SANITIZED)
  boost::test_tools::assertion_result possible{false};
#else
  boost::test_tools::assertion_result possible{true};
#endif
  possible.message() << "counting cannot be done here, since a sanitizer has the heap";
  return possible;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(allocations, *boost::unit_test::precondition(has_own_heap))

BOOST_AUTO_TEST_CASE(small_operations_make_none_in_the_steady_state) {
  check_lines(run(odeon_run(2) + words{probe_path("allocation_probe")}),
              {"callback 0", "post 0", "put 0", "rpc 0", "text 2000"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
