// odeon-components, as users start it.

#include <fstream>
#include <random>

#include "apps/sequences.hpp"
#include "jobs/jobs.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using kmer::test::gzip;

struct edge_lists {
  outcome search(const std::string& contents, int ranks = 2, const words& more = {}) const {
    std::ofstream{path, std::ios::binary} << contents;
    return run(odeon_run(ranks) + words{program_path("odeon-components"), path} + more);
  }

  scratch_folder folder;
  std::string path = folder.path() / "edges";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(components, edge_lists)

BOOST_AUTO_TEST_CASE(a_file_as_users_save_it_gives_the_same_labels) {
  const std::string clean = "5 3\n3 9\n7 7\n18446744073709551615 0\n9 5\n";
  const std::string from_a_spreadsheet =
      "\xEF\xBB\xBFSource,Target,Weight\n5,3,0.5\n\"3\",\"9\",1\n7, 7\n"
      "18446744073709551615;0\n9 ,5,\n\n";
  const std::string labels = folder.path() / "labels";
  for (const std::string& saved : words{
           clean, gzip(clean), gzip("5 3\n3") + gzip(clean.substr(5)),
           "# a graph\r\n\r\n5\t3\r\n  3   9 \r\n% more\r\n7\t7\r\n18446744073709551615\t0\r\n9\t5",
           from_a_spreadsheet,
           "%%MatrixMarket matrix coordinate pattern general\n%\n99 99 5\n" + clean}) {
    check_lines(search(saved, 2, {"--output", labels}),
                {"vertices 6 edges 5 components 3 largest 3"});
    BOOST_TEST(file_contents(labels) == "0\t0\n3\t3\n5\t3\n7\t7\n9\t3\n18446744073709551615\t0\n");
  }
  check_lines(search("# nothing\n"), {"vertices 0 edges 0 components 0 largest 0"});
}

BOOST_AUTO_TEST_CASE(a_long_path_and_a_random_graph_agree_with_a_serial_search) {
  std::string path_graph;
  std::string random_graph;
  std::mt19937_64 dice{1};
  for (int step = 50'000; step > 0; --step) {
    path_graph += std::to_string(step) + ' ' + std::to_string(step - 1) + '\n';
    random_graph += std::to_string(dice() % 80'000) + ' ' + std::to_string(dice() % 80'000) + '\n';
  }
  const std::string found = search(random_graph, 1).out;
  for (const int ranks : {1, 2, 5}) {
    check_lines(
        search(path_graph, ranks, {"--check"}),
        {"agrees with a serial search", "vertices 50001 edges 50000 components 1 largest 50001"});
    BOOST_TEST(search(random_graph, ranks, {"--check"}).out ==
               found + "agrees with a serial search\n");
  }
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_named_with_its_line) {
  std::string many = "from to\n";
  for (int line = 0; line < 30'000; ++line) many += "1 2\n";
  check_failure(search(many + "3\n"), path + ": line 30002: an edge needs two vertices");
  check_failure(search("ID,Source,Target\n1,2,3\n"), "line 1: the two vertices of an edge must be");
  check_failure(search("from to\n\n\"1\" 5 3\n"), "line 3: it has more columns than there are");
  check_failure(search("1,234\t5,678\n"), "line 1: a number has a comma in it");
  check_failure(search("1,,2\n"), "line 1: an edge needs two vertices");
  check_failure(search("#\n1 -2\n"), "line 2: a vertex must be a whole number from 0 to");
  check_failure(search("1 2\n1.5 \x1b[2J\n"), "not \"1.5\"");
  check_failure(search("1 \x1b[2J\n"), "not \"\\x1b[2J\"");
  check_failure(search("1 2\r3 4\r"), "line 1: a line ends in CR alone");
  check_failure(search("1 2\n" + std::string(70'000, '1')), "line 2: it is longer than 64 KiB");
  check_failure(search(gzip(many).substr(0, 60)), "the gzip data is truncated");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
