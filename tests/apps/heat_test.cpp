// odeon-heat against a serial loop that shares no code with it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "solver.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using heat::triple;

constexpr std::array modes{"floating", "dedicated", "manual"};

/// Uneven boxes, extents of 1 and 2, cuts along each axis, and fewer cells than ranks.
constexpr std::array<triple, 7> grids{
    {{9, 7, 11}, {1, 2, 37}, {2, 1, 3}, {13, 2, 1}, {1, 1, 1}, {5, 6, 70}, {1, 19, 2}}};

std::uint64_t split_mix(std::uint64_t index) {
  std::uint64_t z = (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

std::vector<double> serial_field(const triple& size, std::size_t steps) {
  const std::size_t nz = size[0];
  const std::size_t ny = size[1];
  const std::size_t nx = size[2];
  std::vector<double> field(nz * ny * nx);
  for (std::size_t index = 0; index < field.size(); ++index)
    field[index] = std::ldexp(static_cast<double>(split_mix(index) >> 11), -53);
  const auto u = [&](std::size_t z, std::size_t y, std::size_t x) {
    return field[(z % nz * ny + y % ny) * nx + x % nx];
  };
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<double> next;
    for (std::size_t z = nz; z < 2 * nz; ++z)
      for (std::size_t y = ny; y < 2 * ny; ++y)
        for (std::size_t x = nx; x < 2 * nx; ++x)
          next.push_back(u(z, y, x) +
                         0.1 * (u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) +
                                u(z, y, x - 1) + u(z, y, x + 1) - 6 * u(z, y, x)));
    field = next;
  }
  return field;
}

std::uint64_t checksum_of(const std::vector<double>& field) {
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < field.size(); ++index)
    sum += split_mix(split_mix(index) ^ std::bit_cast<std::uint64_t>(field[index]));
  return sum;
}

/// The bits of `/u`, as h5dump finds them, must be those of the field after each of those steps.
void check_snapshots(const std::string& path, const triple& size,
                     const std::vector<std::size_t>& steps) {
  const std::string raw = path + ".raw";
  const outcome dumped = run({"h5dump", "-d", "/u", "-b", "LE", "-o", raw, path});
  const std::string shape = fmt::format("( {}, {} )", steps.size(), fmt::join(size, ", "));
  BOOST_TEST((dumped.status == 0 && contains(dumped.out, shape)), dumped);
  std::string expected;
  for (const std::size_t each : steps) {
    const std::vector<double> field = serial_field(size, each);
    expected.append(reinterpret_cast<const char*>(field.data()), field.size() * sizeof(double));
  }
  BOOST_TEST((file_contents(raw) == expected));
}

/// With a snapshot after every second step.
void check_simulated(const testing::cluster_options& options, const triple& size,
                     std::size_t steps) {
  const scratch_folder folder;
  const std::string path = folder.path() / "out.h5";
  BOOST_TEST_CONTEXT(fmt::format("size {}, {}", fmt::join(size, ","), options.settings.scheduler)) {
    simulate(options, [&](runtime& rt) -> task<> {
      const heat::problem posed{.size = size, .steps = steps, .output = path, .every = 2};
      const std::uint64_t checksum = co_await heat::solve(rt, posed);
      BOOST_TEST(checksum == checksum_of(serial_field(size, steps)));
    });
    std::vector<std::size_t> snapshots;
    for (std::size_t step = 2; step <= steps; step += 2) snapshots.push_back(step);
    check_snapshots(path, size, snapshots);
  }
}

/// Has h5py write a file, in which `u` is the initial field as an array.
std::string make_input(const scratch_folder& folder, const triple& size, const char* statement) {
  const std::vector<double> field = serial_field(size, 0);
  const std::string raw = folder.write(
      "in.raw", {reinterpret_cast<const char*>(field.data()), field.size() * sizeof(double)});
  std::string path = folder.path() / "in.h5";
  const std::string script = fmt::format(
      "import h5py, numpy, sys\nu = numpy.fromfile(sys.argv[1]).reshape({})\n"
      "with h5py.File(sys.argv[2], 'w') as file: {}",
      fmt::join(size, ","), statement);
  const outcome made = run({"/usr/bin/python3", "-c", script, raw, path});
  BOOST_TEST_REQUIRE(made.status == 0, made);
  return path;
}

words heat_on(int ranks, const words& settings = {"--workers", "1"}) {
  return words{program_path("odeon"), "run", "-n", std::to_string(ranks)} + settings +
         words{program_path("odeon-heat")};
}

void check_job(const std::string& transport, int ranks, const std::string& mode, const triple& size,
               std::size_t steps) {
  const scratch_folder folder;
  const std::string path = folder.path() / "out.h5";
  const words command =
      heat_on(ranks, {"--transport", transport, "--scheduler", mode, "--workers", "2"}) +
      words{"--size",   fmt::format("{}", fmt::join(size, ",")),
            "--steps",  std::to_string(steps),
            "--output", path};
  BOOST_TEST_CONTEXT(fmt::format("{}", fmt::join(command, " "))) {
    const outcome ended = run(command);
    BOOST_TEST((ended.status == 0 && ended.err.empty()), ended);
    const std::vector<double> expected = serial_field(size, steps);
    BOOST_TEST(ended.out == fmt::format("checksum {:016x}\n", checksum_of(expected)));
    check_snapshots(path, size, {steps});
  }
}

/// The first grid has a box for every worker, and the others take turns.
void for_every_shape_of_job(const auto& check) {
  std::size_t turn = 0;
  for (int ranks = 1; ranks <= 8; ++ranks) {
    for (const char* mode : modes) {
      check(ranks, mode, grids[0], std::size_t{5});
      check(ranks, mode, grids[1 + (turn++ + std::size_t(ranks / 3)) % 6], std::size_t{4});
    }
  }
}

void check_every_job(const std::string& transport) {
  for_every_shape_of_job([&](auto... shape) { check_job(transport, shape...); });
}

void check_refused(const words& arguments, std::string_view complaint) {
  const outcome ended = run(heat_on(2) + arguments);
  BOOST_TEST((ended.status != 0 && ended.out.empty() && contains(ended.err, complaint)),
             "wanted a failure and: " << complaint << "\nbut got " << ended);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulated)

BOOST_AUTO_TEST_CASE(the_field_equals_the_serial_one) {
  std::uint64_t seed = 0;
  for_every_shape_of_job([&](int ranks, const char* mode, const triple& size, std::size_t steps) {
    testing::cluster_options options{.ranks = ranks, .seed = ++seed};
    options.settings.scheduler = mode;
    options.settings.workers = 1 + ranks % 2;
    check_simulated(options, size, steps);
  });
}

BOOST_AUTO_TEST_CASE(no_steps_leave_the_initial_field) {
  check_simulated({.ranks = 3}, grids[0], 0);
}

BOOST_AUTO_TEST_CASE(there_are_more_boxes_than_workers_where_the_grid_allows) {
  for (const triple& size : grids)
    for (const std::size_t wanted : {1U, 8U, 100U})
      BOOST_TEST(heat::grid(size, wanted).boxes() >= std::min(wanted, size[0] * size[1] * size[2]));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(on_shm)

BOOST_AUTO_TEST_CASE(the_field_equals_the_serial_one) {
  check_every_job("shm");
}

BOOST_AUTO_TEST_CASE(boxes_that_drift_apart_over_many_steps_stay_exact) {
  for (const char* mode : modes) check_job("shm", 3, mode, {8, 9, 10}, 200);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(heat_files)

BOOST_AUTO_TEST_CASE(an_input_gives_a_snapshot_after_every_k_steps) {
  for (const char* statement :
       {"file['u'] = u", "file.create_dataset('u', data=u, dtype='>f8', compression='gzip')"}) {
    const scratch_folder folder;
    const std::string input = make_input(folder, grids[0], statement);
    const std::string output = folder.path() / "out.h5";
    for (const int ranks : {1, 3}) {
      const outcome ended = run(heat_on(ranks, {"--workers", "2"}) +
                                words{"--input", input, "--steps", "11", "--every", "3", "--output",
                                      output, "--overwrite"});
      BOOST_TEST(
          ended.out == fmt::format("checksum {:016x}\n", checksum_of(serial_field(grids[0], 11))),
          ended);
      check_snapshots(output, grids[0], {3, 6, 9});
    }
  }
}

BOOST_AUTO_TEST_CASE(the_input_is_what_is_diffused) {
  const scratch_folder folder;
  const std::string input = make_input(folder, grids[2], "file['u'] = (u * 0 + 4).astype('i2')");
  const outcome ended = run(heat_on(8) + words{"--input", input, "--steps", "3"});
  BOOST_TEST(ended.out == fmt::format("checksum {:016x}\n", checksum_of(std::vector(6, 4.0))),
             ended);
}

BOOST_AUTO_TEST_CASE(a_bad_input_is_named_and_no_output_is_replaced_unasked) {
  const scratch_folder folder;
  const std::string output = folder.path() / "out.h5";
  BOOST_TEST(
      run(heat_on(2) + words{"--size", "2,1,3", "--steps", "0", "--output", output}).status == 0);
  check_refused({"--size", "4,4,4", "--steps", "1", "--output", output}, "--overwrite replaces it");
  const auto check_input = [&](const std::string& input, std::string_view complaint) {
    check_refused({"--input", input, "--steps", "1", "--output", output, "--overwrite"}, complaint);
  };
  check_input(folder.write("notes.txt", "u"), "notes.txt\": it is not an HDF5 file");
  check_input(make_input(folder, grids[2], "file['v'] = u"), "in.h5\": dataset \"/u\"");
  check_input(make_input(folder, grids[2], "file['u'] = u[0]"), "has the shape {1, 3}");
  check_input(make_input(folder, grids[2], "file['u'] = u[:0]"), "has the shape {0, 1, 3}");
  check_refused({"--size", "60000,60000,60000", "--steps", "1", "--output", output, "--overwrite"},
                "global_memory");
  check_snapshots(output, grids[2], {0});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(on_tcp)

BOOST_AUTO_TEST_CASE(the_field_equals_the_serial_one) {
  check_job("ofi:tcp", 2, "floating", {40, 50, 300}, 3);
  check_job("ofi:tcp", 3, "dedicated", grids[1], 20);
  check_job("ofi:tcp", 4, "manual", grids[0], 6);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(every_job_on_tcp)

BOOST_AUTO_TEST_CASE(the_field_equals_the_serial_one) {
  check_every_job("ofi:tcp");
}

BOOST_AUTO_TEST_SUITE_END()

// Only the soft-RoCE guest runs it, one case at a time.
BOOST_AUTO_TEST_SUITE(on_verbs, *boost::unit_test::disabled())

void check_on_verbs(const char* mode) {
  for (int ranks = 1; ranks <= 8; ++ranks) check_job("ofi:verbs", ranks, mode, grids[0], 5);
  check_job("ofi:verbs", 2, mode, {4, 4, 20'000}, 5);
}

BOOST_AUTO_TEST_CASE(floating) {
  check_on_verbs("floating");
}

BOOST_AUTO_TEST_CASE(dedicated) {
  check_on_verbs("dedicated");
}

BOOST_AUTO_TEST_CASE(manual) {
  check_on_verbs("manual");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(refusals)

BOOST_AUTO_TEST_CASE(bad_arguments_are_named) {
  for (const char* size : {"4,4", "4,4,4,4", "4,0,4", "4,-1,4", "4,,4", "4,4,4,", "4,4,x", "4"})
    check_refused({"--size", size, "--steps", "1"}, "is not three numbers above 0");
  check_refused({"--size", "4294967296,4294967296,4", "--steps", "1"}, "more than 2^48 cells");
  for (const char* steps : {"-1", "1.5", "99999999999999999999"})
    check_refused({"--size", "4,4,4", "--steps", steps}, "is not a number from 0 up");
  check_refused({"--size", "4,4,4"}, "--steps is required");
  check_refused({"--steps", "1"}, "--input or --size is required");
  check_refused({"--size", "4,4,4", "--input", "in.h5", "--steps", "1"}, "excludes");
  check_refused({"--size", "4,4,4", "--steps", "1", "--every", "1"}, "requires --output");
  check_refused({"--size", "4,4,4", "--steps", "1", "--every", "0", "--output", "out.h5"},
                "is not a number from 1 up");
}

BOOST_AUTO_TEST_CASE(a_grid_beyond_memory_and_a_file_that_cannot_be_written_fail_the_job) {
  check_refused({"--size", "60000,60000,60000", "--steps", "1"}, "global_memory");
  const scratch_folder folder;
  const std::string path = folder.path() / "missing" / "field";
  check_refused({"--size", "4,4,4", "--steps", "1", "--output", path}, path + "\": No such file");
  check_refused({"--size", "4,4,4", "--steps", "1", "--output", folder.path()},
                "not a regular file");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
