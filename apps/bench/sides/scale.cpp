// What one operation costs each rank of a simulated job: odeon-bench-scale OPERATION RANKS.
// It prints the packets of the busiest sender, the moments at which any rank sent, and the mean
// heap of a rank afterwards, less its table of 8 B for each peer.

#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <odeon/io.hpp>
#include <odeon/odeon.hpp>
#include <odeon/runtime/cluster.hpp>

#include "scratch_folder.hpp"
#include "side.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Lets all ranks begin at one moment, after whatever they need to prepare.
class starting_line {
 public:
  starting_line(int ranks, std::string file) : path{std::move(file)}, ranks_{ranks} {}

  odeon::future<> reach(odeon::runtime& rt) {
    ++ready_;
    return rt.sleep(moment - rt.now());
  }

  void finish() { ++finished_; }
  [[nodiscard]] bool all_are_ready() const { return ready_ == ranks_; }
  [[nodiscard]] int finished() const { return finished_; }

  /// Between two rounds of pings, and before the first probe for a deadlock.
  odeon::time_point moment;
  const std::string path;

 private:
  int ranks_;
  int ready_ = 0;
  int finished_ = 0;
};

odeon::task<> start_up(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
}

odeon::task<> barrier(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
  co_await rt.world().barrier();
}

odeon::task<> sum(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
  verify(co_await rt.world().allreduce(1, std::plus<>{}) == rt.size(), "every rank counts");
}

odeon::task<> quiesce(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
  co_await rt.post((rt.rank() + 1) % rt.size(), [] {});
  co_await rt.quiesce();
}

/// The last rank is killed at the line.
odeon::task<> failure(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
  while (rt.lost_ranks().empty()) co_await rt.sleep(10us);
}

/// Work for all starts on one rank.
odeon::task<> stealing(odeon::runtime& rt, starting_line& line) {
  co_await line.reach(rt);
  if (rt.rank() != 0) co_return;
  const odeon::index_range all{0, std::int64_t{512} * rt.size(), 1};
  const std::int64_t done =
      co_await rt.parallel_reduce(odeon::anywhere, all, std::int64_t{0}, std::plus<>{},
                                  [](std::int64_t) { return std::int64_t{1}; });
  verify(done == all.last, "every task ran once");
}

/// Four ranks fill each window.
odeon::task<> synchronize(odeon::runtime& rt, starting_line& line) {
  const odeon::io::file out = co_await odeon::io::file::create(rt.world(), line.path);
  const auto rows = co_await out.create_blob<double>("/u", {rt.size(), 128});
  co_await line.reach(rt);
  const odeon::io::ticket written = rows.write({rt.rank(), 0}, {1, 128}, std::vector<double>(128));
  co_await out.synchronize();
  co_await written;
  // The file must stay open while it is measured.
  line.finish();
  co_await rt.sleep(1ms);
  co_await out.close();
}

/// Each simulated rank opens the file.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int measure_at_scale(std::span<char*> arguments) {
  const std::map<std::string_view, odeon::task<> (*)(odeon::runtime&, starting_line&)> operations{
      {"start", start_up},    {"barrier", barrier},           {"allreduce", sum},
      {"quiesce", quiesce},   {"quiesce-surviving", quiesce}, {"failure", failure},
      {"stealing", stealing}, {"synchronize", synchronize}};
  const auto operation = pick_workload(operations, arguments);
  verify(arguments.size() == 3, "a number of ranks follows");
  const int ranks = std::stoi(arguments[2]);
  allow_many_descriptors();
  const scratch_folder folder;
  starting_line line{ranks, folder.path("scale.h5")};

  const bool survives =
      operation == failure || std::string_view{arguments[1]}.ends_with("surviving");
  const std::size_t heap_before = heap_in_use();
  odeon::testing::cluster job{
      {.ranks = ranks,
       .settings = {.on_failure = survives ? "continue" : "abort", .io_window = 4096},
       .ranks_per_host = 8,
       .jitter = {}}};
  std::vector<int> packets(static_cast<std::size_t>(ranks));
  int steps = 0;
  bool is_counting = operation == start_up;
  job.faults().watch([&, last = odeon::time_point{}](const odeon::testing::passage& sent) mutable {
    if (!is_counting) return;
    ++packets[static_cast<std::size_t>(sent.from)];
    steps += std::exchange(last, sent.at) != sent.at ? 1 : 0;
  });
  line.moment = job.now() + 100ms;
  job.start([&](odeon::runtime& rt) -> odeon::task<int> {
    co_await operation(rt, line);
    if (operation != synchronize) line.finish();
    co_await rt.sleep(1s);
    co_return 0;
  });
  job.run_for(line.moment - job.now() - 1us);
  verify(line.all_are_ready(), "all ranks are ready in time");
  is_counting = true;
  if (operation == failure) job.kill(ranks - 1);
  const int living = operation == failure ? ranks - 1 : ranks;
  verify(job.run_until([&] { return line.finished() == living; }, 100ms), "the operation ends");
  is_counting = false;

  print_figure(std::ranges::max(packets), "messages");
  print_figure(steps, "steps");
  const double heap = static_cast<double>(heap_in_use() - heap_before) / ranks;
  print_figure(std::max(heap - 8.0 * ranks, 0.0) / 1024, "KiB");
  if (operation == synchronize) job.run_for(50ms);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([=] { return bench::measure_at_scale({argv, argv + argc}); });
}
