// `odeon selftest`. Rank 0 asks the others for each check, with a deadline, and they only answer.
// So a link or a disk that says nothing holds up no more than that call.

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <filesystem>
#include <set>

#include "checks.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"
#include "schedule.hpp"

namespace odeon::selftest {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) return "?";
  return name.data();
}

task<> meet(runtime& rt) {
  co_await rt.world().barrier();
}

task<file_figures> check_file_if_built([[maybe_unused]] runtime& rt,
                                       [[maybe_unused]] const std::string& path) {
  if constexpr (ODEON_WITH_HDF5 == 1) {
    return check_file(rt, path);
  } else {
    throw error{errc::unavailable, "this Odeon was built with ODEON_WITH_HDF5=OFF"};
  }
}

std::string show_rate(double bytes_per_second) {
  return fmt::format("{:.0f} MB/s", bytes_per_second / 1e6);
}

void print_line(std::string_view line) {
  fmt::print("{}\n", line);
  if (std::fflush(stdout) != 0) throw detail::system_failure("cannot write to standard output");
}

/// Runs on rank 0's master.
class examiner {
 public:
  examiner(runtime& rt, double seconds) : rt_{rt}, seconds_{seconds} {
    for (const auto& each : detail::io_support{rt.world()}.host().net().job().members)
      hosts_.push_back(each.host);
  }

  /// Throws if any check fails, which ends the job without waiting for the ranks that are stuck.
  task<> examine(std::string folder) {
    co_await learn_names();
    if (failures_.empty()) co_await check_pairs();
    if (failures_.empty()) co_await check_collective();
    if (failures_.empty() && !folder.empty()) co_await check_folder(folder);
    if (!failures_.empty())
      throw error{errc::unavailable,
                  fmt::format("selftest failed: {}{}", failures_.front(),
                              failures_.size() > 1 ? "; the output has more failures" : "")};
    print_line(fmt::format("passed: ranks {}, hosts {}, pairs {}", rt_.size(),
                           std::set(hosts_.begin(), hosts_.end()).size(), pairs_));
  }

 private:
  [[nodiscard]] options limit() const {
    return {.deadline = std::chrono::duration<double>{seconds_}};
  }

  [[nodiscard]] std::string name(int rank) const {
    const auto at = static_cast<std::size_t>(rank);
    if (at >= names_.size() || names_[at].empty()) return fmt::format("rank {}", rank);
    return fmt::format("rank {} ({})", rank, names_[at]);
  }

  [[nodiscard]] std::string name(int first, int second) const {
    return fmt::format("{} and {}", name(first), name(second));
  }

  void fail(std::string_view subject, const error& cause) {
    failures_.push_back(cause.code() == errc::timed_out
                            ? fmt::format("{}: no answer within {} s", subject, seconds_)
                            : fmt::format("{}: {}", subject, cause.what()));
    print_line("FAILED " + failures_.back());
  }

  template <auto Function, class... Args>
  auto ask_all(const Args&... args) {
    std::vector<decltype(rt_.rpc<Function>(0, args...))> answers;
    answers.reserve(hosts_.size());
    for (int rank = 0; rank < rt_.size(); ++rank)
      answers.push_back(rt_.rpc<Function>(rank, args..., limit()));
    return answers;
  }

  task<> learn_names() {
    auto answers = ask_all<host_name>();
    for (int rank = 0; auto& each : answers) {
      const result<std::string> answer = co_await each.result();
      names_.push_back(answer ? *answer : "");
      if (!answer) fail(name(0, rank), answer.error());
      ++rank;
    }
  }

  task<> check_pairs() {
    const std::vector<pairing> rounds = schedule(hosts_);
    for (const pairing& pairs : rounds) {
      std::vector<future<pair_figures>> answers;
      answers.reserve(pairs.size());
      for (const auto& [first, second] : pairs)
        answers.push_back(rt_.rpc<check_pair>(first, second, limit()));
      for (std::size_t at = 0; at < pairs.size(); ++at) {
        const result<pair_figures> answer = co_await answers[at].result();
        report(name(pairs[at].first, pairs[at].second), answer);
      }
    }
  }

  void report(std::string_view pair, const result<pair_figures>& answer) {
    ++pairs_;
    if (!answer) return fail(pair, answer.error());
    print_line(fmt::format(
        "ok {}: {}, round trip {:.1f} us, bulk {}, put {}, get {}", pair, answer->transport,
        answer->call_seconds * 1e6, show_rate(answer->bulk_bytes_per_second),
        show_rate(answer->put_bytes_per_second), show_rate(answer->get_bytes_per_second)));
  }

  /// The end of the job takes the same links, and has no deadline.
  task<> check_collective() {
    auto answers = ask_all<meet>();
    for (int rank = 0; auto& each : answers) {
      const result<> answer = co_await each.result();
      if (!answer) fail("a barrier, on " + name(rank), answer.error());
      ++rank;
    }
  }

  task<> check_folder(std::filesystem::path folder) {
    const std::string path =
        std::filesystem::absolute(folder / fmt::format("odeon-selftest-{:016x}.h5", rt_.random()));
    auto answers = ask_all<check_file_if_built>(path);
    file_figures figures;
    bool is_stuck = false;
    for (int rank = 0; auto& each : answers) {
      const result<file_figures> answer = co_await each.result();
      if (answer && rank == 0) figures = *answer;
      if (!answer) is_stuck = is_stuck || answer.error().code() == errc::timed_out;
      // The others mostly repeat it.
      if (!answer && failures_.empty())
        fail(fmt::format("{}, on {}", fabric::in_quotes(folder.native()), name(rank)),
             answer.error());
      ++rank;
    }
    // A file system that does not answer would hold up this thread too.
    if (is_stuck) {
      print_line(fmt::format("{} may be left", fabric::in_quotes(path)));
      co_return;
    }
    for (const std::string& file : {path, path + ".odeon-journal"})
      if (::unlink(file.c_str()) != 0 && errno != ENOENT && failures_.empty())
        fail(fabric::in_quotes(file), detail::system_failure("cannot remove it"));
    if (failures_.empty())
      print_line(fmt::format("ok {}: write {}, read {}", fabric::in_quotes(folder.native()),
                             show_rate(figures.written_bytes_per_second),
                             show_rate(figures.read_bytes_per_second)));
  }

  runtime& rt_;
  double seconds_;
  std::vector<std::uint64_t> hosts_;
  std::vector<std::string> names_;
  std::vector<std::string> failures_;
  int pairs_ = 0;
};

task<int> app(runtime& rt, int argc, char** argv) {
  if (rt.rank() != 0) co_return 0;
  CLI::App cli{
      "Checks every pair of hosts, or of ranks on one host. Start it like any job:\n"
      "srun --mpi=pmix -N 8 odeon selftest --dir /scratch",
      "odeon selftest"};
  cli.set_version_flag("--version", "odeon-selftest " ODEON_VERSION);
  std::string folder;
  int seconds = 60;
  cli.add_option("--dir", folder, "Also write, read and remove a file there")
      ->type_name("PATH")
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
  cli.add_option("--timeout", seconds, "How long one check may take")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 86'400).description(""))
      ->capture_default_str();
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    co_return cli.exit(stop) == 0 ? 0 : 2;
  }
  examiner all{rt, static_cast<double>(seconds)};
  co_await all.examine(folder);
  co_return 0;
}

}  // namespace
}  // namespace odeon::selftest

int main(int argc, char** argv) {
  return odeon::run(argc, argv,
                    [=](odeon::runtime& rt) { return odeon::selftest::app(rt, argc, argv); });
}
