#pragma once

#include <boost/test/unit_test.hpp>
#include <sstream>

#include "io/description.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace odeon::test {

/// Debian's interpreter, which is the one that has its h5py.
inline words python(const std::string& script) {
  return {"/usr/bin/python3", build_path("tests/io/" + script)};
}

/// What h5py finds in each file.
inline words describe(const words& paths) {
  const outcome ended =
      process{python("describe.py") + paths, "", std::chrono::minutes{4}}.finish();
  BOOST_TEST_REQUIRE(ended.status == 0, ended);
  words lines;
  std::istringstream text{ended.out};
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  BOOST_TEST_REQUIRE(lines.size() == paths.size(), ended);
  return lines;
}

inline void check_holds(const std::string& path, const words& entries) {
  BOOST_TEST(describe({path})[0] == description(entries));
}

}  // namespace odeon::test
