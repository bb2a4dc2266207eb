// Sweeps a stencil over a ring of rows. Each rank has a band of them, and OpenMP threads share it.

#include <array>
#include <atomic>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <span>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t width = 512;
constexpr std::size_t rows = 64;  // in each rank
constexpr std::size_t steps = 20;

using row = std::array<double, width>;

/// Halos that have come and puts that have completed, in even and in odd steps. A neighbour can be
/// one step ahead, so there are two of each halo too.
using event_counts = std::array<std::atomic<int>, 2>;

std::vector<row> first_state(std::size_t first_row, std::size_t count) {
  std::vector<row> band(count);
  for (std::size_t y = 0; y < count; ++y)
    for (std::size_t x = 0; x < width; ++x)
      band[y][x] = static_cast<double>((first_row + y) * x % 97);
  return band;
}

void relax(const double* above, const row& middle, const double* below, row& into) {
  for (std::size_t x = 0; x < width; ++x) into[x] = (above[x] + 2 * middle[x] + below[x]) / 4;
}

std::vector<row> sweep(odeon::runtime& rt) {
  odeon::dist<event_counts> events{rt.world()};
  // By parity, the halo above and the halo below.
  const odeon::global_ptr<double> halos = rt.allocate<double>(4 * width);
  const auto all_halos = rt.world().allgather(halos).wait();
  const auto me = static_cast<std::size_t>(rt.rank());
  const odeon::global_ptr<double> up = all_halos[(me + all_halos.size() - 1) % all_halos.size()];
  const odeon::global_ptr<double> down = all_halos[(me + 1) % all_halos.size()];

  // Both callbacks run on whichever thread holds the scheduler at the time.
  const auto send = [&](const row& edge, odeon::global_ptr<double> halo, std::size_t parity) {
    const auto arrived = [](event_counts& there, std::size_t which) { ++there[which]; };
    rt.put(std::span{edge}, halo,
           odeon::at_target(odeon::place::scheduler, arrived, events, parity),
           odeon::on(rt.scheduler(), [&count = (*events)[parity]](const odeon::result<>& outcome) {
             outcome.value();
             ++count;
           }));
  };

  std::array bands{first_state(me * rows, rows), std::vector<row>(rows)};
#pragma omp parallel
  {
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t parity = step % 2;
      const std::vector<row>& now = bands[parity];
      std::vector<row>& next = bands[1 - parity];
#pragma omp single nowait
      send(now.front(), up + (2 * parity + 1) * width, parity);
#pragma omp single nowait
      send(now.back(), down + 2 * parity * width, parity);

#pragma omp for schedule(dynamic, 4) nowait
      for (std::size_t y = 1; y < rows - 1; ++y) {
        relax(now[y - 1].data(), now[y], now[y + 1].data(), next[y]);
        rt.progress();  // polls, unless another thread is polling
      }

      const auto expected = static_cast<int>(4 * (step / 2 + 1));
      while ((*events)[parity] < expected)
        if (!rt.progress()) std::this_thread::yield();
      const double* const above = rt.local(halos).data() + 2 * parity * width;
#pragma omp single nowait
      relax(above, now[0], now[1].data(), next[0]);
#pragma omp single nowait
      relax(now[rows - 2].data(), now[rows - 1], above + width, next[rows - 1]);
      rt.drain();  // nobody polls in an OpenMP barrier
#pragma omp barrier
    }
  }
  rt.deallocate(halos);
  return bands[steps % 2];
}

/// Compares with a sweep of the whole ring on one thread.
long count_wrong(const std::vector<row>& band, std::size_t rank, std::size_t ranks) {
  const std::size_t all = ranks * rows;
  std::vector<row> now = first_state(0, all);
  std::vector<row> next(all);
  for (std::size_t step = 0; step < steps; ++step, now.swap(next))
    for (std::size_t y = 0; y < all; ++y)
      relax(now[(y + all - 1) % all].data(), now[y], now[(y + 1) % all].data(), next[y]);
  long wrong = 0;
  for (std::size_t y = 0; y < rows; ++y)
    for (std::size_t x = 0; x < width; ++x) wrong += band[y][x] != now[rank * rows + y][x] ? 1 : 0;
  return wrong;
}

}  // namespace

int main() try {
  odeon::config settings = odeon::config::from_environment().value();
  settings.scheduler = "floating";
  odeon::runtime rt{settings};

  const long mine = count_wrong(sweep(rt), static_cast<std::size_t>(rt.rank()),
                                static_cast<std::size_t>(rt.size()));
  const long wrong = rt.world().allreduce(mine, std::plus<>{}).wait();
  if (rt.rank() == 0) std::printf("%ld wrong cells\n", wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "odeon-halo: %s\n", failure.what()));
  return 1;
}
