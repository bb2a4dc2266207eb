// odeon-heat against a serial loop that shares no code with it.

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <iterator>

#include "solver.hpp"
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

std::string_view bits_of(const std::vector<double>& field) {
  return {reinterpret_cast<const char*>(field.data()), field.size() * sizeof(double)};
}

void check_simulated(const testing::cluster_options& options, const triple& size,
                     std::size_t steps) {
  const heat::problem posed{.size = size, .steps = steps, .wants_field = true};
  const std::vector<double> expected = serial_field(size, steps);
  BOOST_TEST_CONTEXT(fmt::format("size {}, {}", fmt::join(size, ","), options.settings.scheduler)) {
    simulate(options, [&](runtime& rt) -> task<> {
      const heat::solution found = co_await heat::solve(rt, posed);
      BOOST_TEST(found.checksum == checksum_of(expected));
      if (rt.rank() == 0) BOOST_TEST((bits_of(found.field) == bits_of(expected)));
    });
  }
}

words heat_on(int ranks, const words& settings = {"--workers", "1"}) {
  return words{ODEON_COMMAND, "run", "-n", std::to_string(ranks)} + settings + words{HEAT_PROGRAM};
}

void check_job(const std::string& transport, int ranks, const std::string& mode, const triple& size,
               std::size_t steps) {
  const scratch_folder folder;
  const std::string path = folder.path() / "field";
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
    std::ifstream file{path, std::ios::binary};
    const std::string written{std::istreambuf_iterator<char>{file}, {}};
    BOOST_TEST((written == bits_of(expected)));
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
}

BOOST_AUTO_TEST_CASE(a_grid_beyond_memory_and_a_file_that_cannot_be_written_fail_the_job) {
  check_refused({"--size", "60000,60000,60000", "--steps", "1"}, "global_memory");
  const scratch_folder folder;
  const std::string path = folder.path() / "missing" / "field";
  check_refused({"--size", "4,4,4", "--steps", "1", "--output", path}, path + ": No such file");
  check_refused({"--size", "4,4,4", "--steps", "1", "--output", "/dev/full"}, "No space left");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
