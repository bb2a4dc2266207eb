#pragma once

#include <boost/test/unit_test.hpp>

#include "support/paths.hpp"
#include "support/process.hpp"

/// Commands that run another in a network of its own.
namespace odeon::test {

inline words in_own_network() {
  return {"unshare", "--user", "--map-root-user", "--net", "--mount"};
}

inline words losing(const char* percent) {
  return in_own_network() + words{"sh", source_path("tests/faults/lossy.sh"), percent};
}

inline boost::test_tools::assertion_result nftables(boost::unit_test::test_unit_id) {
  const outcome tried = run(words{"env"} + losing("10") + words{"true"});
  boost::test_tools::assertion_result possible{contains(tried.err, "no datagram was lost")};
  possible.message() << "a network with nftables cannot be made here: " << tried.err;
  return possible;
}

}  // namespace odeon::test
