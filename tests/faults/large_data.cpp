// Calls with large arguments and results, between two ranks.

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "probe.hpp"

namespace odeon::test {
namespace {

using numbers = std::vector<double>;

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

/// Prints each rank's page faults in 20 rounds, each of which brings it 2,048 pages or more.
task<> steady_vectors(runtime& rt) {
  const numbers sent(std::size_t{1} << 20, 1.5);
  long before = 0;
  for (int round = -10; round < 20; ++round) {
    if (round == 0) before = page_faults();
    if (rt.rank() == 0) expect(co_await rt.rpc(1, [](numbers own) { return own; }, sent) == sent);
    expect(co_await rt.world().broadcast(sent, 0) == sent);
    co_await rt.world().barrier();
  }
  fmt::print("{}\n", page_faults() - before);
}

/// A line of `/proc/self/status`, in MiB.
long mebibytes_of(const std::string& name) {
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(name + ":")) return std::stol(line.substr(name.size() + 1)) >> 10;
  throw std::runtime_error{"the kernel does not report " + name};
}

bool is_all(const numbers& given, double value) {
  return !given.empty() && std::ranges::count(given, value) == std::ssize(given);
}

/// Prints by how many MiB each rank's peak grows, while one array of 80 MiB goes there and back.
/// `malloc` keeps no block of that size, so the peak is that of the arrays which live at once.
task<> one_array(runtime& rt) {
  const long before = mebibytes_of("VmHWM");
  co_await rt.world().barrier();
  if (rt.rank() == 0) {
    numbers own((std::size_t{80} << 20) / sizeof(double), 1.5);
    expect(
        co_await rt.rpc(1, [](const numbers& given) { return is_all(given, 1.5); }, borrow(own)));
    own = co_await rt.rpc(1, [](numbers given) { return given; }, std::move(own));
    expect(is_all(own, 1.5));
  }
  co_await rt.quiesce();
  fmt::print("{}\n", mebibytes_of("VmHWM") - before);
}

/// Several threads of each rank lend overlapping parts of one array, which is new in each round.
task<> overlapping_loans(runtime& rt) {
  const auto echo = [](numbers given) { return given; };
  for (int round = 1; round <= 4; ++round) {
    const numbers own(std::size_t{1} << 18, round);
    co_await on_threads(rt, 3, [&](int index) {
      const std::span part = std::span{own}.subspan(static_cast<std::size_t>(index) << 16);
      for (const place where : {place::master, place::any_worker}) {
        const numbers back = rt.rpc({1 - rt.rank(), where}, echo, borrow(part)).wait();
        expect(back.size() == part.size() && is_all(back, round));
      }
    });
  }
  co_await rt.quiesce();
}

/// After `drain`, rank 0 waits without polling for the file that its post makes.
task<> drained_post(runtime& rt) {
  const auto make_file = [](const std::string& path, const numbers&) {
    std::ofstream{path}.put('x');
  };
  for (const std::size_t count : {1U << 15, 1U << 17, 1U << 20}) {
    if (rt.rank() != 0) break;
    const std::string path = fmt::format("{}/{}", rt.args()[1], count);
    static_cast<void>(rt.post(1, make_file, path, numbers(count)));
    rt.drain();
    while (!std::filesystem::exists(path)) std::this_thread::yield();
  }
  co_await rt.world().barrier();
}

/// Needs a NIC, and one worker. The NIC reads the pages that it has pinned, and the CPU may not.
task<> unreadable_loan(runtime& rt) {
  constexpr std::size_t huge_size = std::size_t{64} << 20;
  co_await rt.world().barrier();
  // New pages at one address would show a stale registration.
  void* address = nullptr;
  for (const double value : {1.5, 2.5}) {
    if (rt.rank() != 0) break;
    address = mmap(address, huge_size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0), -1, 0);
    expect(address != MAP_FAILED);
    const std::span own{static_cast<double*>(address), huge_size / sizeof(double)};
    const long pinned = mebibytes_of("VmPin");
    const future<bool> is_right = rt.rpc<is_all>(1, borrow(own), value);
    // One poll registers the pages, and is too few for the first write.
    rt.progress(progress_level::network);
    expect(mebibytes_of("VmPin") >= pinned + 64);
    // A copy that was made before now has zeros.
    std::ranges::fill(own, value);
    expect(mprotect(address, huge_size, PROT_NONE) == 0);
    expect(co_await is_right);
    expect(mebibytes_of("VmPin") < pinned + 64);
  }
  co_await rt.world().barrier();
}

}  // namespace

situations large_data_situations() {
  return {{"steady_vectors", steady_vectors},
          {"drained_post", drained_post},
          {"one_array", one_array},
          {"overlapping_loans", overlapping_loans},
          {"unreadable_loan", unreadable_loan}};
}

}  // namespace odeon::test
