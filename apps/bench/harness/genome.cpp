#include "genome.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include "scratch_folder.hpp"

namespace bench {
namespace {

constexpr const char* genome = ODEON_GENOME;
/// It is one record of 4,938,920 bases, with no gap.
constexpr std::uint64_t kmers_in_genome = 4'938'900;

void require_every_kmer(const std::string& histogram) {
  std::istringstream lines{histogram};
  std::uint64_t total = 0;
  for (std::uint64_t count = 0, kmers = 0; lines >> count >> kmers;) total += count * kmers;
  if (total != kmers_in_genome) {
    throw std::runtime_error{"wrong result: " + std::to_string(total) + " k-mers were counted"};
  }
}

command count_genome(const programs& at, int ranks) {
  if (!std::filesystem::exists(genome)) {
    throw std::runtime_error{std::string{genome} + " is missing: install bowtie-examples"};
  }
  return at.odeon_run(ranks).with({at.tool("odeon-kmer"), "-k", "21", genome});
}

trial jellyfish_trial(const std::string& hash_size, const std::string& expected) {
  const auto scratch = std::make_shared<scratch_folder>();
  const std::string fasta = scratch->write("genome.fa", run_checked({{"gzip", "-dc", genome}}).out);
  return [=] {
    const std::string counts = scratch->path("counts.jf");
    const outcome counted = run_checked({{"jellyfish", "count", "-C", "-m", "21", "-t", "2", "-s",
                                          hash_size, "-o", counts, fasta}});
    const outcome tallied = run_checked({{"jellyfish", "histo", counts}});
    std::filesystem::remove(counts);
    if (tallied.out != expected) {
      throw std::runtime_error{"wrong result: Jellyfish's histogram differs from Odeon's"};
    }
    return counted.seconds + tallied.seconds;
  };
}

}  // namespace

trial kmer_trial(const programs& at, int ranks) {
  return [job = count_genome(at, ranks)] {
    const outcome counted = run_checked(job);
    require_every_kmer(counted.out);
    return counted.seconds;
  };
}

contest kmer_contest(const programs& at) {
  contest sides{kmer_trial(at, 2), {}};
  if (installed("jellyfish")) {
    const std::string expected = run_checked(count_genome(at, 2)).out;
    // A table that has to grow costs Jellyfish half as much again, and a larger one gains nothing.
    sides.baselines.push_back({"-s 16M", jellyfish_trial("16M", expected)});
  }
  return sides;
}

}  // namespace bench
