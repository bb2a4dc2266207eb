// The files that the first release wrote, in tests/release/files.

#include "io/one_file.hpp"
#include "jobs/jobs.hpp"

namespace odeon::test {
namespace released {

struct clock_state {
  double dt = 0;
  double mass = 0;
  std::int64_t step = 0;
};

struct cell {
  std::int64_t number = -1;
  std::string label;
  std::vector<double> history;
};

template <class Inspector>
auto inspect(Inspector& visit, cell& it) {
  return visit(it.number, it.label, it.history);
}

ODEON_MESSAGE(clock_state, "released.clock")
ODEON_MESSAGE(cell, "released.cell")

caf::behavior show_cell(element<cell>* self) {
  return {[=](caf::get_atom) { return self->state; }};
}

struct copies {
  copies() { std::filesystem::copy(source_path("tests/release/files"), folder.path()); }

  [[nodiscard]] std::string path(const char* name) const { return folder.path() / name; }

  scratch_folder folder;
};

std::vector<double> packed_values() {
  std::vector<double> values = counting(16);
  values.resize(24, -1);
  return values;
}

words entries_with(int rows) {
  const std::size_t elements = 4 * static_cast<std::size_t>(rows);
  return {"/@title=W\xc3\xa4rme",
          "/fields@origin=[0.5, 1.5]",
          "/rows@count=4",
          dataset_entry("/rows", {rows, 4}, counting(elements)),
          dataset_entry("/fields/packed", {24}, packed_values()),
          dataset_entry("/fields/small", {2}, {-3, 7})};
}

task<> check_dataset(io::file in, const char* name, io::extents shape, std::vector<double> wanted) {
  const io::blob<double> from = co_await in.open_blob<double>(name);
  BOOST_TEST((from.shape() == shape), name);
  std::vector<double> found(wanted.size());
  const std::vector<std::uint64_t> origin(shape.size());
  from.read(io::extents{origin}, shape, found);
  co_await in.flush();
  BOOST_TEST((found == wanted), name);
}

/// Reads all of it, and then appends a row.
void check_fields(const std::string& path) {
  simulate(3, [&](runtime& rt) -> task<> {
    const io::file in = co_await io::file::open(rt.world(), path);
    const std::array<std::vector<double>, 3> values{counting(16), packed_values(), {-3, 7}};
    co_await check_dataset(in, "/rows", {4, 4}, values[0]);
    co_await check_dataset(in, "/fields/packed", {24}, values[1]);
    co_await check_dataset(in, "/fields/small", {2}, values[2]);
    const auto title = co_await in.attribute<std::string>("/", "title");
    const auto origin = co_await in.attribute<std::vector<double>>("/fields", "origin");
    const int count = co_await in.attribute<int>("/rows", "count");
    BOOST_TEST((title == "W\xc3\xa4rme" && origin == std::vector{0.5, 1.5} && count == 4));
    co_await in.close();

    const io::file_options appending{.append = true};
    const io::file out = co_await io::file::open(rt.world(), path, appending);
    const io::blob<double> rows = co_await out.open_blob<double>("/rows");
    rows.write_same({4, 0}, {1, 4}, counting(4, 16));
    co_await out.close();
  });
  check_holds(path, entries_with(5));
}

task<> check_checkpoint(runtime& rt, std::string path) {
  const actor_array cells = co_await actor_array::create<cell>(rt, {2, 3}, by_hash, show_cell);
  dist<clock_state> clock{rt.world()};
  dist<std::vector<int>> own{rt.world()};
  io::checkpoint saved{rt, path, "released"};
  saved.add("cells", cells);
  saved.add("clock", clock);
  if (rt.size() == 2) saved.add("own", own);
  const bool is_there = co_await saved.restore();
  BOOST_TEST((is_there && clock->dt == 0.001 && clock->mass == 5e30 && clock->step == 700));
  const auto rank = static_cast<std::size_t>(rt.rank());
  if (rt.size() == 2) BOOST_TEST((*own == std::vector<int>(rank + 1, 10 + rt.rank())));
  for (std::int64_t number = 0; number < 6; ++number) {
    const cell found =
        co_await cells.request<cell>(cells.shape().index_of(number), caf::get_atom_v);
    const std::vector history(static_cast<std::size_t>(number), 0.5 * static_cast<double>(number));
    BOOST_TEST((found.number == number && found.label == fmt::format("cell {}", number) &&
                found.history == history));
  }
  if (rt.size() == 2) co_await saved.save();
}

}  // namespace released

BOOST_FIXTURE_TEST_SUITE(released_files, released::copies)

BOOST_AUTO_TEST_CASE(a_file_is_read_and_appended_to) {
  released::check_fields(path("fields.h5"));
}

BOOST_AUTO_TEST_CASE(opening_finishes_the_flush_of_a_committed_journal) {
  released::check_fields(path("killed.h5"));
  BOOST_TEST(!std::filesystem::exists(path("killed.h5.odeon-journal")));
}

BOOST_AUTO_TEST_CASE(odeon_recover_finishes_it_too) {
  check_ending(run({program_path("odeon"), "recover", path("killed.h5")}), 0, "");
  check_holds(path("killed.h5"), released::entries_with(4));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_restored_and_replaced) {
  for (const int ranks : {3, 2, 2})
    simulate(ranks,
             [&](runtime& rt) { return released::check_checkpoint(rt, path("checkpoint.h5")); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
