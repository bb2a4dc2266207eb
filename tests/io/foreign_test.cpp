// Files that h5py has written.

#include "io/one_file.hpp"

namespace odeon::test {
namespace {

constexpr std::array formats{"earliest", "latest", "user_block", "paged"};

struct samples {
  samples() {
    const outcome made = run(python("make_samples.py") + words{folder.path()});
    BOOST_TEST_REQUIRE(made.status == 0, made);
  }

  [[nodiscard]] std::string path(const char* name) const {
    return folder.path() / (std::string{name} + ".h5");
  }

  scratch_folder folder;
};

template <class T>
task<std::vector<T>> read_all(const io::file& file, const char* name) {
  const io::blob<T> from = co_await file.open_blob<T>(name);
  std::vector<T> all(from.shape()[0]);
  co_await from.read_now({0}, from.shape(), all);
  co_return all;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(foreign_files, samples)

BOOST_AUTO_TEST_CASE(every_storage_and_type_is_read) {
  for (const char* format : formats) {
    simulate(3, [&](runtime& rt) -> task<> {
      const io::file file = co_await io::file::open(rt.world(), path(format));
      const words names = co_await file.list("/same");
      BOOST_TEST(names.size() == 17U);
      for (const std::string& name : names) {
        const std::string whole = "/same/" + name;
        const auto u = co_await file.open_blob<double>(whole);
        std::vector<double> own(40);
        u.read({.start = {0, 0, rt.rank()}, .count = {4, 5, 2}, .stride = {1, 1, 3}}, own);
        co_await file.flush();
        std::vector<double> expected = counting(40);
        for (double& each : expected) each = 3 * each + rt.rank();
        BOOST_TEST(own == expected, format << ": " << name);
      }
      co_await file.close();
    });
  }
}

BOOST_AUTO_TEST_CASE(every_storage_and_type_is_changed_and_extended) {
  for (const char* format : formats) {
    words entries;
    simulate(3, [&](runtime& rt) -> task<> {
      const io::file_options appending{.append = true, .stay_durable = false};
      const io::file file = co_await io::file::open(rt.world(), path(format), appending);
      const words names = co_await file.list("/same");
      for (const std::string& name : names) {
        const std::string whole = "/same/" + name;
        const auto u = co_await file.open_blob<double>(whole);
        const bool grows = name == "growing" || name == "growing_everywhere";
        const std::size_t plane = grows ? 7 : 2;
        u.write({plane, rt.rank(), 0}, {1, 1, 6}, std::vector<double>(6, 9));
        co_await file.flush();
        std::vector<double> expected = counting(120);
        expected.resize(grows ? 240 : 120);
        std::fill_n(&expected[plane * 30], 18, 9);
        if (rt.rank() == 0)
          entries.push_back(dataset_entry(whole, {grows ? 8 : 4, 5, 6}, expected));
      }
      co_await file.close();
    });
    BOOST_TEST_CONTEXT(format) check_holds(path(format), entries);
  }
}

BOOST_AUTO_TEST_CASE(scalars_fill_values_limits_and_attributes_are_read) {
  simulate(2, [&](runtime& rt) -> task<> {
    const io::file file = co_await io::file::open(rt.world(), path("others"));
    const auto scalar = co_await read_all<double>(file, "/scalar");
    BOOST_TEST((scalar == std::vector{2.5}));
    const auto unwritten = co_await read_all<int>(file, "/unwritten");
    BOOST_TEST((unwritten == std::vector{7, 7, 7}));
    const auto sparse = co_await read_all<int>(file, "/sparse");
    BOOST_TEST((sparse == std::vector{-1, -1, 5, -1, -1, -1}));
    const auto clamped = co_await read_all<std::int8_t>(file, "/wide");
    BOOST_TEST((clamped == std::vector<std::int8_t>{-128, -1, 127, 0}));

    const auto title = co_await file.attribute<std::string>("/", "title");
    const auto fixed = co_await file.attribute<std::string>("/", "fixed");
    BOOST_TEST((title == "W\xc3\xa4rme" && fixed == "ascii"));
    for (const char* name : {"units", "note"}) {
      const auto empty = co_await file.attribute<std::string>("/", name);
      BOOST_TEST(empty.empty());
    }
    const auto none = co_await file.attribute<std::vector<double>>("/", "none");
    BOOST_TEST(none.empty());
    const auto count = co_await file.attribute<double>("/", "count");
    const auto steps = co_await file.attribute<std::vector<double>>("/", "steps");
    BOOST_TEST((count == 3 && steps == std::vector{0.5, 1.5}));
    co_await file.close();
  });
}

BOOST_AUTO_TEST_CASE(a_write_leaves_its_neighbours_bits_that_a_double_lacks) {
  simulate(1, [&](runtime& rt) -> task<> {
    const io::file_options appending{.append = true};
    const io::file file = co_await io::file::open(rt.world(), path("others"), appending);
    const auto u = co_await file.open_blob<double>("/precise");
    u.write({1, 0}, {1, 1}, counting(1, 7));
    co_await file.close();
  });
  const outcome read = run(
      {"/usr/bin/python3", "-c",
       "import h5py, sys; print(*(h5py.File(sys.argv[1])['precise'][()].flat))", path("others")});
  BOOST_TEST(read.out == "1.0000000000000000009 1.0000000000000000009 7.0 1.0000000000000000009\n");
}

BOOST_AUTO_TEST_CASE(a_name_with_no_room_for_a_journals_is_read) {
  const std::string longest = path(std::string(250, 'x').c_str());
  std::filesystem::rename(path("others"), longest);
  simulate(1, [&](runtime& rt) -> task<> {
    const io::file file = co_await io::file::open(rt.world(), longest);
    const auto scalar = co_await read_all<double>(file, "/scalar");
    BOOST_TEST((scalar == std::vector{2.5}));
  });
}

BOOST_AUTO_TEST_CASE(what_cannot_be_read_is_named) {
  simulate(2, [&](runtime& rt) -> task<> {
    const io::file file = co_await io::file::open(rt.world(), path("others"));
    check_error(co_await file.open_blob<int>("/text").result(), errc::invalid_argument,
                "dataset \"/text\": its elements are not integers or real numbers");
    check_error(co_await file.open_blob<int>("/dangling").result(), errc::not_found, "/dangling");
    check_error(co_await file.attribute<int>("/", "title").result(), errc::invalid_argument,
                "title");
    const auto filtered = co_await file.open_blob<double>("/filtered");
    std::vector<double> into(120);
    filtered.read({0, 0, 0}, {4, 5, 6}, into);
    check_error(co_await file.flush().result(), errc::io_failure, "dataset \"/filtered\"");
    co_await file.close();
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
