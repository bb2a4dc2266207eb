#include "growth.hpp"

#include <fstream>
#include <random>

#include "compare.hpp"
#include "scratch_folder.hpp"

namespace bench {
namespace {

/// Line by line, since a child's peak memory starts from this process's.
std::string write_random_genome(std::string path, int lines) {
  std::mt19937_64 random{1};
  std::ofstream out{path};
  out << ">random\n";
  for (std::string line(100, ' '); lines > 0; --lines) {
    for (char& base : line) base = "ACGT"[random() % 4];
    out << line << '\n';
  }
  if (!out.flush()) throw std::runtime_error{"cannot write " + path};
  return path;
}

}  // namespace

void measure_growth(const programs& at, const point_observer& report) {
  using words = std::vector<std::string>;
  const auto grow_job = [&](const std::string& example, const command& job, double work,
                            const words& usual, const words& large) {
    std::vector<double> times;
    std::vector<double> memories;
    for (int run = 0; run < runs_in_a_study; ++run) {
      const outcome before = run_checked(job.with(usual));
      const outcome after = run_checked(job.with(large));
      times.push_back(after.seconds / before.seconds);
      memories.push_back(static_cast<double>(after.peak_kib) /
                         static_cast<double>(before.peak_kib));
    }
    report({"growth", example, work, "x time", median(times)});
    report({"growth", example, work, "x memory", median(memories)});
  };
  const auto grow = [&](const std::string& example, double work, const words& usual,
                        const words& large) {
    grow_job(example, at.odeon_run(2).with({at.tool("odeon-" + example)}), work, usual, large);
  };
  const scratch_folder folder;
  grow("kmer", 10, {"-k", "21", write_random_genome(folder.path("usual.fa"), 50'000)},
       {"-k", "21", write_random_genome(folder.path("large.fa"), 500'000)});
  grow("heat", 10, {"--steps", "100", "--size", "128,128,128"},
       {"--steps", "100", "--size", "1280,128,128"});
  // The trees T1 and T1L.
  grow("uts", 24.7, {"-t", "1", "-a", "3", "-b", "4", "-d", "10", "-r", "19"},
       {"-t", "1", "-a", "3", "-b", "4", "-d", "13", "-r", "29"});
  grow("particles", 10, {"--steps", "30"},
       {"--steps", "30", "--side", "76", "--particles", "300000"});
  // The store's driver starts the server, and its peak memory is the larger of the two.
  grow_job("kv", command{{at.side("kv"), at.tool("odeon-kv")}}, 10, {"65536"}, {"655360"});
}

}  // namespace bench
