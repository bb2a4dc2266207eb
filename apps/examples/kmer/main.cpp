#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "count.hpp"
#include "extract.hpp"

namespace {

void print(const kmer::spectrum& result, int k) {
  std::uint64_t distinct = 0;
  for (const auto& [count, kmers] : result.counts) {
    fmt::print("{} {}\n", count, kmers);
    distinct += kmers;
  }
  if (std::fflush(stdout) != 0) {
    throw std::system_error{errno, std::generic_category(), "standard output"};
  }
  const std::uint64_t once = result.counts.contains(1) ? result.counts.at(1) : 0;
  const std::uint32_t most = result.counts.empty() ? 0 : result.counts.rbegin()->first;
  fmt::print(stderr, "{} {}-mers, {} distinct, {} seen once, the most frequent {}{} times\n",
             result.total, k, distinct, once, most == kmer::max_count ? "at least " : "", most);
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  int k = 21;
  std::vector<std::string> files;
  CLI::App cli{
      "Counts canonical k-mers, and prints how many were seen once, twice and so on.\n"
      "To use two processes: odeon run -n 2 odeon-kmer FILE...",
      "odeon-kmer"};
  cli.set_version_flag("--version", "odeon-kmer " ODEON_VERSION);
  cli.add_option("-k", k, "The length of a k-mer")
      ->check(CLI::Range(1, kmer::max_k))
      ->capture_default_str();
  cli.add_option("FILE", files, "FASTA or FASTQ, plain or gzip")->required();
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    // Every rank has the same arguments, and one explanation is enough.
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  }

  const kmer::spectrum result = co_await kmer::count(rt, files, k);
  if (rt.rank() == 0) print(result, k);
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
