#include <boost/test/unit_test.hpp>
#include <string>

#include "support/paths.hpp"
#include "support/process.hpp"

namespace odeon::test {
namespace {

/// The dynamic loader names on standard error every library that it loads, by `dlopen` too.
outcome run_traced(const std::string& transport) {
  return run({"env", "LD_DEBUG=files", program_path("odeon-fabric-pipe"), transport});
}

bool has_loaded(const outcome& ended, const std::string& library) {
  return ended.err.find("file=" + library) != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(example)

BOOST_AUTO_TEST_CASE(it_talks_and_loads_only_what_it_needs) {
  for (const std::string transport : {"shm", "ofi:tcp"}) {
    BOOST_TEST_INFO_SCOPE(transport);
    const outcome ended = run_traced(transport);
    BOOST_TEST(ended.status == 0);
    BOOST_TEST(ended.out == "over " + transport + ": pong, after ping\n");
    BOOST_TEST(has_loaded(ended, "libc.so"));
    BOOST_TEST(has_loaded(ended, "libfabric") == (transport != "shm"));
    for (const char* library : {"libcaf", "libhwloc", "libpmix", "libmpi", "libopen-"})
      BOOST_TEST(!has_loaded(ended, library), library);
  }
}

BOOST_AUTO_TEST_CASE(it_fails_if_its_output_is_lost) {
  const outcome ended =
      run({"sh", "-c", R"(exec "$0" >/dev/full)", program_path("odeon-fabric-pipe")});
  BOOST_TEST((ended.status == 1 && contains(ended.err, "cannot write the standard output")), ended);
}

BOOST_AUTO_TEST_CASE(it_names_an_unknown_transport) {
  const outcome ended = run({program_path("odeon-fabric-pipe"), "pigeon"});
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(ended.err.find("unknown transport 'pigeon'") != std::string::npos, ended);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
