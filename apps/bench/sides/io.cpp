// Odeon's side of the I/O rows: odeon run -n 2 odeon-bench-io PATTERN MEBIBYTES FILE. With a fourth
// argument, it also prints the most memory that either rank's buffers took.

#include <chrono>
#include <odeon/io.hpp>
#include <odeon/odeon.hpp>

#include "io_pattern.hpp"

namespace bench {
namespace {

namespace io = odeon::io;

struct io_cost {
  double seconds;
  std::uint64_t peak_memory;
};

odeon::task<io_cost> write_file(odeon::runtime& rt, const io_pattern& own, std::string path) {
  co_await rt.world().barrier();
  const auto began = std::chrono::steady_clock::now();
  const io::file file = co_await io::file::create(rt.world(), path);
  const io::blob<double> u = co_await file.create_blob<double>("/u", {own.shape});
  if (own.is_one_by_one) {
    for (std::uint64_t at = 0; at < own.count[0]; ++at)
      u.write({at, own.start[1], 0}, {1, 1, io_pattern::record},
              odeon::borrow(
                  std::span{own.elements}.subspan(at * io_pattern::record, io_pattern::record)));
  } else {
    u.write({own.start}, {own.count}, odeon::borrow(own.elements));
  }
  co_await file.close();
  co_await rt.world().barrier();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  co_return io_cost{took.count(), file.statistics().peak_memory};
}

odeon::task<> check_file(odeon::runtime& rt, io_pattern& own, std::string path) {
  const auto rank = static_cast<std::uint64_t>(rt.rank());
  const io::file file = co_await io::file::open(rt.world(), path);
  const io::blob<double> u = co_await file.open_blob<double>("/u");
  u.read({own.half_start(rank)}, {own.half_count()}, std::span{own.elements});
  co_await file.close();
  own.verify_half(rank);
}

odeon::task<int> app(odeon::runtime& rt, std::span<char*> arguments) {
  const io_pattern::kind kind = io_pattern::pick(arguments);
  verify(arguments.size() >= 4 && rt.size() == 2, "two ranks get a size and a file");
  const auto rank = static_cast<std::uint64_t>(rt.rank());
  const std::string path = arguments[3];
  io_pattern own{kind, rank, std::stoul(arguments[2])};
  io_cost cost = co_await write_file(rt, own, path);
  for (int attempt = 1; attempt < io_attempts; ++attempt) {
    if (rank == 0) std::filesystem::remove(path);
    const io_cost next = co_await write_file(rt, own, path);
    cost = {std::min(cost.seconds, next.seconds), std::max(cost.peak_memory, next.peak_memory)};
  }
  co_await check_file(rt, own, path);
  const std::vector<std::uint64_t> peaks = co_await rt.world().allgather(cost.peak_memory);
  if (rank != 0) co_return 0;
  own.print_rate(cost.seconds);
  if (arguments.size() > 4)
    print_figure(static_cast<double>(std::ranges::max(peaks)) / (1 << 20), "MiB");
  co_return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const std::span<char*> arguments{argv, argv + argc};
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return bench::app(rt, arguments); });
}
