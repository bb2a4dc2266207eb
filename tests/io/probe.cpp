// The programs that the tests of files run as real jobs. The first argument picks one.

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <numeric>

#include "io/history.hpp"
#include "io/patterns.hpp"
#include "io/watched_storage.hpp"

namespace odeon::test {
namespace {

void report_flush(int step) {
  fmt::print("{}\n", step);
  std::fflush(stdout);
}

/// FOLDER FIRST COUNT: the file SEED.h5 for each of those seeds.
task<> patterns(runtime& rt) {
  const std::uint64_t first = std::stoul(rt.args()[2]);
  for (std::uint64_t seed = first; seed < first + std::stoul(rt.args()[3]); ++seed)
    co_await play_pattern(rt, fmt::format("{}/{}.h5", rt.args()[1], seed), seed);
}

/// FILE RANK N: that rank is killed in the middle of its change number N.
task<> killed(runtime& rt) {
  static std::atomic<int> left = rt.rank() == std::stoi(rt.args()[2])
                                     ? std::stoi(rt.args()[3])
                                     : std::numeric_limits<int>::max();
  static watched_storage disk{[](const watched_storage::change& next) {
    if (left-- != 0) return;
    tear(next);
    std::raise(SIGKILL);
  }};
  const history wanted{rt.args()[1], &disk, false, report_flush};
  co_await write_history(rt, wanted);
}

/// Two ranks have four rings: one each way for the job, and for the failure detector. The detector
/// opens its own on another thread, and no event tells of that.
task<> await_rings(runtime& rt) {
  const auto count_rings = [] {
    std::ifstream maps{"/proc/self/maps"};
    int count = 0;
    for (std::string line; std::getline(maps, line);)
      count += line.ends_with("/memfd:odeon (deleted)") ? 1 : 0;
    return count;
  };
  const time_point limit = rt.now() + std::chrono::seconds{2};
  while (count_rings() < 4 && rt.now() < limit) co_await rt.sleep(std::chrono::milliseconds{1});
}

/// FILE [BYTES]: no file may be larger. Each rank reports a failure as a line.
task<> limited(runtime& rt) {
  // The links open first, since their shared memory counts as files.
  co_await rt.world().barrier();
  if (rt.args().size() > 2) {
    co_await await_rings(rt);
    const rlimit most{std::stoul(rt.args()[2]), std::stoul(rt.args()[2])};
    ::setrlimit(RLIMIT_FSIZE, &most);
  }
  const history wanted{rt.args()[1], nullptr, false, report_flush};
  try {
    co_await write_history(rt, wanted);
  } catch (const error& cause) {
    fmt::print(stderr, "{}\n", cause.what());
  }
}

/// FILE: rank 1 dies while data moves, and the others report what they are told.
task<> lost(runtime& rt) {
  const history wanted{rt.args()[1], nullptr, false, [&rt](int step) {
                         if (step == 3 && rt.rank() == 1) std::raise(SIGKILL);
                       }};
  try {
    co_await write_history(rt, wanted);
  } catch (const error& cause) {
    fmt::print("{}\n", to_string(cause.code()));
  }
}

/// FILE: the workers of every rank write rows, while the master flushes.
task<> threads(runtime& rt) {
  constexpr int rows_each = 200;
  const io::file file = co_await io::file::create(rt.world(), rt.args()[1]);
  const io::blob_options<int> options{.extendible = true};
  const io::blob<int> rows = co_await file.create_blob<int>("/rows", {0, 50}, options);
  const auto write_row = [rows](int row) {
    std::vector<int> values(50);
    std::iota(values.begin(), values.end(), row * 50);
    rows.write({row, 0}, {1, 50}, std::move(values));
  };
  std::vector<future<>> tasks;
  for (int turn = 0; turn < rows_each; ++turn) {
    const auto work = [=, row = turn * rt.size() + rt.rank()] { write_row(row); };
    tasks.push_back(rt.fork(work));
    if (turn % 20 == 0) co_await file.flush();
  }
  for (const future<>& each : tasks) co_await each;
  co_await file.close();
}

/// FILE: every rank has every so many records of 1 KiB, in 24 MiB. It prints its buffers' peak.
task<> records(runtime& rt) {
  constexpr int length = 256;
  constexpr int count = 24 << 10;
  const io::file file = co_await io::file::create(rt.world(), rt.args()[1]);
  const io::blob<int> all = co_await file.create_blob<int>("/records", {count * length});
  std::vector<int> values(length);
  for (int record = rt.rank(); record < count; record += rt.size()) {
    std::iota(values.begin(), values.end(), record * length);
    all.write({record * length}, {length}, values);
  }
  co_await file.close();
  fmt::print("{}\n", file.statistics().peak_memory);
}

/// FILE: three rows, of which the last is still queued when the handles go.
task<> unclosed(runtime& rt) {
  const io::file file = co_await io::file::create(rt.world(), rt.args()[1]);
  const io::blob_options<int> options{.extendible = true};
  const io::blob<int> u = co_await file.create_blob<int>("/u", {0, rt.size()}, options);
  for (int row = 0; row < 3; ++row) {
    co_await file.synchronize();
    u.write({row, rt.rank()}, {1, 1}, std::vector{row * rt.size() + rt.rank()});
  }
}

/// FOLDER: prints whether hosts may share a file there.
task<> coherent(runtime& rt) {
  fmt::print("{}\n", io::file_system().is_coherent(rt.args()[1]));
  co_return;
}

/// FILE: after each flush the program ends its HDF5, and with it every identifier that this has.
task<> own_hdf5(runtime& rt) {
  const history wanted{rt.args()[1], nullptr, false, [](int) {
                         for (const char* name : {"H5open", "H5close"})
                           reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, name))();
                       }};
  co_await write_history(rt, wanted);
}

task<int> app(runtime& rt) {
  const std::map<std::string, task<> (*)(runtime&)> all{
      {"patterns", patterns}, {"killed", killed},     {"limited", limited},
      {"lost", lost},         {"records", records},   {"threads", threads},
      {"unclosed", unclosed}, {"coherent", coherent}, {"own_hdf5", own_hdf5}};
  co_await all.at(rt.args()[0])(rt);
  co_return 0;
}

}  // namespace
}  // namespace odeon::test

int main(int argc, char** argv) {
  return odeon::run(argc, argv, odeon::test::app);
}
