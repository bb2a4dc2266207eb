// The journal's format, and `odeon recover`.

#include <fstream>

#include "io/description.hpp"
#include "jobs/jobs.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

template <class T>
std::string bytes_of_number(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// A file of two pages, and a journal that is built from docs/io-format.md alone.
struct journaled {
  journaled() {
    before.replace(0, 8, "\x89HDF\r\n\x1a\n");
    after = before;
    after.replace(5000, 7, "changed");
  }

  [[nodiscard]] std::string journal(std::uint32_t version = 1) const {
    const std::string covered =
        bytes_of_number(std::uint64_t{1}) + bytes_of_number(std::uint64_t{8192}) +
        bytes_of_number(std::uint64_t{1}) + before.substr(4096) + after.substr(4096);
    const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size());
    return "ODEONJNL" + bytes_of_number(version) +
           bytes_of_number(static_cast<std::uint32_t>(sum)) + covered;
  }

  outcome recover(const std::string& file, const std::string& its_journal) const {
    folder.write("f.h5.odeon-journal", its_journal);
    return run({program_path("odeon"), "recover", folder.write("f.h5", file)});
  }

  [[nodiscard]] std::string contents() const { return file_contents(folder.path() / "f.h5"); }

  [[nodiscard]] bool has_journal() const {
    return std::filesystem::exists(folder.path() / "f.h5.odeon-journal");
  }

  scratch_folder folder;
  std::string before = std::string(8192, '.');
  std::string after;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(journals, journaled)

BOOST_AUTO_TEST_CASE(format_1_is_replayed_however_much_of_it_was_applied) {
  for (const std::string& file : {before, after.substr(0, 5003) + before.substr(5003), after}) {
    const outcome ended = recover(file, journal());
    BOOST_TEST((ended.status == 0 && contains(ended.out, "finished its last flush")), ended);
    BOOST_TEST((contents() == after && !has_journal()));
  }
}

BOOST_AUTO_TEST_CASE(the_mark_of_a_flush_goes_only_with_its_journal) {
  std::string marked = before;
  marked[8] = static_cast<char>(marked[8] | 0x80);
  check_failure(recover(marked, ""), "it is in the middle of a flush");
  BOOST_TEST(contents() == marked);
  check_ending(recover(marked, journal(2)), 0, "");
  BOOST_TEST((contents() == after && !has_journal()));
}

BOOST_AUTO_TEST_CASE(one_that_is_not_whole_is_dropped) {
  std::string damaged = journal();
  damaged.back() = '!';
  for (const std::string& each : {std::string{}, journal().substr(0, 5000), damaged}) {
    const outcome ended = recover(before, each);
    BOOST_TEST((ended.status == 0 && contains(ended.out, "nothing to recover")), ended);
    BOOST_TEST((contents() == before && !has_journal()));
  }
}

BOOST_AUTO_TEST_CASE(a_later_format_is_refused_and_kept) {
  check_failure(recover(before, journal(3)), "its journal has format 3");
  BOOST_TEST((contents() == before && has_journal()));
}

BOOST_AUTO_TEST_CASE(a_file_that_has_changed_since_is_left_alone) {
  std::string other = before;
  other[5002] = '?';
  check_failure(recover(other, journal()), "it has changed since its journal was written");
  BOOST_TEST((contents() == other && has_journal()));
}

BOOST_AUTO_TEST_CASE(a_wrong_file_is_named) {
  check_failure(recover("text", journal()), "f.h5\": it is not an HDF5 file");
  check_failure(run({program_path("odeon"), "recover", folder.path() / "g.h5"}),
                "g.h5\": No such file");
  check_failure(run({program_path("odeon"), "recover"}), "FILE is required");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
