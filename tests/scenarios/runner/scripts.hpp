#pragma once

#include <boost/test/unit_test.hpp>

#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {

/// The fixture of a test that writes a script.
struct one_script {
  outcome play(std::string_view script, const words& options = {}) const {
    return run(program + words{folder.write(name, script)} + options);
  }

  /// Runs the command that a failure has printed.
  static outcome replay(const outcome& failed) {
    const std::size_t start = failed.out.find("replay: odeon ");
    BOOST_TEST_REQUIRE(start != std::string::npos, failed);
    return run({"sh", "-c", "\"$0\" " + failed.out.substr(start + 14), program_path("odeon")});
  }

  static void check_says(const outcome& ended, int status, const words& parts) {
    BOOST_TEST(ended.status == status, ended);
    for (const std::string& each : parts)
      BOOST_TEST(contains(status == 2 ? ended.err : ended.out, each), each << " in: " << ended);
  }

  scratch_folder folder;
  std::string name = "s.lua";
  words program{program_path("odeon"), "scenario"};
};

}  // namespace odeon::test
