// odeon-kmer as a user runs it.

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "programs.hpp"
#include "scratch_folder.hpp"
#include "sequences.hpp"
#include "support/paths.hpp"

namespace kmer::test {
namespace {

using bench::command;
using bench::outcome;
using words = std::vector<std::string>;

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

struct jobs {
  [[nodiscard]] command count(int ranks, const words& arguments, int workers = 1) const {
    return at.odeon_run(ranks).with({"--workers", std::to_string(workers), kmer}).with(arguments);
  }

  [[nodiscard]] std::string jellyfish(int k, const words& files) const {
    const std::string counts = folder.path("counts.jf");
    const command counter{{"jellyfish", "count", "-C", "-s", "1M", "-o", counts, "-m"}};
    run_checked(counter.with({std::to_string(k)}).with(files));
    return bench::run_checked({{"jellyfish", "histo", counts}}).out;
  }

  /// Counts E. coli in every shape of job that `launch(ranks, workers, transport)` can start.
  void check_genome(const auto& launch) const {
    const std::string inflated = bench::run_checked({{"gzip", "-dc", ODEON_GENOME}}).out;
    const std::string expected = jellyfish(21, {folder.write("genome.fa", inflated)});
    BOOST_TEST(expected.starts_with("1 4789765\n"));
    for (const std::string transport : {"shm", "ofi:tcp"}) {
      for (const int ranks : {1, 2, 3, 8}) {
        for (const std::string workers : {"1", "2"}) {
          const command job =
              launch(ranks, workers, transport).with({kmer, "-k", "21", ODEON_GENOME});
          BOOST_TEST_CONTEXT(ranks << " ranks, " << workers << " workers, " << transport) {
            const outcome counted = run_checked(job);
            BOOST_TEST(counted.out == expected);
            BOOST_TEST(counted.err ==
                       "4938900 21-mers, 4836681 distinct, 4789765 seen once, "
                       "the most frequent 57 times\n");
          }
        }
      }
    }
  }

  /// The bad file comes second, so that rank 1 meets it while rank 0 is counting.
  void check_refused(const std::string& path, const std::string& complaint) const {
    const outcome refused = run(count(2, {folder.write("good.fa", ">a\nACGTACGT\n"), path, "-k3"}));
    BOOST_TEST(refused.status == 1, path << " gave status " << refused.status);
    BOOST_TEST(refused.out.empty(), path << " gave output");
    BOOST_TEST(contains(refused.err, path + ": "), refused.err);
    BOOST_TEST(contains(refused.err, complaint), refused.err);
  }

  bench::programs at{odeon::test::build_path("bin")};
  std::string kmer = at.tool("odeon-kmer");
  bench::scratch_folder folder;
};

std::string wrapped(const std::string& text, std::size_t width, const std::string& line_end) {
  std::string lines;
  for (std::size_t at = 0; at < text.size(); at += width)
    lines += text.substr(at, width) + line_end;
  return lines;
}

/// Overlapping reads of `genome`, some short, with gaps and IUPAC codes, in a layout of its own.
std::string messy_file(std::mt19937_64& random, const std::string& genome, bool fastq) {
  const std::string line_end = random() % 2 == 0 ? "\n" : "\r\n";
  const std::size_t width = random() % 2 == 0 ? 1 + (random() % 80) : genome.size();
  std::string text;
  for (int record = 0; record < 300; ++record) {
    const std::size_t longest = record % 3 == 0 ? 40 : 2000;
    std::string bases = genome.substr(random() % genome.size(), 1 + (random() % longest));
    if (record % 4 == 0) bases.insert(random() % bases.size(), random() % 50, 'N');
    if (record % 5 == 0) bases[random() % bases.size()] = random_text(random, 1, "RYKMSWnu-")[0];
    text += fmt::format("{}read {} ACGT{}", fastq ? '@' : '>', record, line_end);
    text += wrapped(bases, width, line_end);
    if (fastq) {
      text += "+" + line_end;
      text += wrapped(random_text(random, bases.size(), "@+>I#"), width, line_end);
    }
    if (record % 7 == 0) text += line_end;
  }
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(genome_under_odeon_run, jobs)

BOOST_AUTO_TEST_CASE(every_shape_of_job_agrees) {
  check_genome([&](int ranks, const std::string& workers, const std::string& transport) {
    return at.odeon_run(ranks).with({"--workers", workers, "--transport", transport});
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(genome_under_mpirun, jobs)

BOOST_AUTO_TEST_CASE(every_shape_of_job_agrees) {
  check_genome([](int ranks, const std::string& workers, const std::string& transport) {
    return bench::mpirun(ranks).with({"-x", "ODEON_WORKERS=" + workers, "-x",
                                      "ODEON_TRANSPORT=" + transport, "-x", "ODEON_INTERFACE=lo"});
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(like_jellyfish, jobs)

BOOST_AUTO_TEST_CASE(messy_files) {
  std::uint64_t seed = 0;
  for (const int k : {1, 2, 5, 11, 16, 17, 21, 27, 31, 32}) {
    std::mt19937_64 random{++seed};
    const std::string genome = random_text(random, 50'000, "ACGTACGTacgt");
    words plain;
    words arguments{"-k", std::to_string(k)};
    for (std::uint64_t file = 0; file <= seed % 4; ++file) {
      const std::string text = messy_file(random, genome, (seed + file) % 2 == 0);
      const std::size_t cut = random() % text.size();
      plain.push_back(folder.write(fmt::format("plain {}", file), text));
      arguments.push_back(random() % 2 == 0
                              ? plain.back()
                              : folder.write(fmt::format("packed {}", file),
                                             gzip(text.substr(0, cut)) + gzip(text.substr(cut))));
    }
    BOOST_TEST_CONTEXT("seed " << seed) {
      const command job = count(static_cast<int>(1 + (seed % 3)), arguments, 1 + (k % 2));
      const std::string expected = jellyfish(k, plain);
      BOOST_TEST(!expected.empty());
      BOOST_TEST(run_checked(job).out == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(both_sides_of_the_top_bucket_at_the_largest_k) {
  for (const std::size_t times : {9'999U, 10'000U, 10'001U, 10'002U, 70'000U}) {
    const std::string file = folder.write(
        "runs.fa", fmt::format(">a\n{}\n>t\n{}\n>c\n{}\n", std::string(31 + 5'000, 'A'),
                               std::string(31 + times - 5'000, 'T'), std::string(32, 'C')));
    const std::string counted = run_checked(count(2, {"-k", "32", file})).out;
    BOOST_TEST(counted == jellyfish(32, {file}));
    BOOST_TEST(counted == fmt::format("1 1\n{} 1\n", std::min<std::size_t>(times, 10'001)));
  }
}

BOOST_AUTO_TEST_CASE(pipes_beside_ordinary_files) {
  std::mt19937_64 random{1};
  words files;
  // Each is more than a pipe holds.
  for (const char* name : {"a.fa", "b.fa", "c.fa"})
    files.push_back(folder.write(name, ">one\n" + random_text(random, 400'000) + "\n"));
  const std::string expected = jellyfish(9, files);
  const auto check = [&](const command& launcher, const std::string& script) {
    command job = launcher;
    job.words = command{{"bash", "-c", "a=$0 b=$1 c=$2; shift 2; " + script}}
                    .with(files)
                    .with(launcher.words)
                    .with({kmer, "-k9"})
                    .words;
    BOOST_TEST_CONTEXT(script) {
      BOOST_TEST(run_checked(job).out == expected);
    }
  };
  const std::string piped = R"(cat "$b" | "$@" "$a" /dev/stdin "$c")";
  check(bench::mpirun(2), piped);
  for (const std::string& script :
       words{piped, R"("$@" "$a" /dev/stdin "$c" <"$b")", R"("$@" <(cat "$a") "$b" <(gzip <"$c"))",
             R"(mkfifo "$a.1" "$a.2"; { cat "$a" >"$a.1"; cat "$b" >"$a.2"; } &
                "$@" "$a.1" "$a.2" "$c")"})
    check(at.odeon_run(3), script);
}

BOOST_AUTO_TEST_CASE(files_without_a_kmer) {
  const words files{folder.write("empty.fa", ""), folder.write("short.fa", ">a\nACGT\n>b\n")};
  BOOST_TEST(jellyfish(21, files).empty());
  BOOST_TEST(run_checked(count(3, files)).out.empty());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(memory, jobs)

BOOST_AUTO_TEST_CASE(does_not_grow_with_the_input) {
  std::mt19937_64 random{1};
  const std::string member = gzip(random_text(random, 1000) + std::string(1'000'000, 'A'));
  const auto peak_kib = [&](int megabases) {
    std::string one_line = gzip(">chromosome\n");
    for (int i = 0; i < megabases; ++i) one_line += member;
    command job = count(2, {folder.write("long.fa.gz", one_line)});
    // AddressSanitizer would keep what is freed.
    job.environment = {"ASAN_OPTIONS=quarantine_size_mb=0"};
    const outcome counted = run_checked(job);
    BOOST_TEST(counted.err.starts_with(std::to_string((megabases * 1'001'000) - 20) + " 21-mers"));
    return counted.peak_kib;
  };
  BOOST_TEST(peak_kib(100) < peak_kib(10) + (32 << 10));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(refusals, jobs)

BOOST_AUTO_TEST_CASE(bad_contents) {
  for (const bad_input& input : bad_inputs()) {
    check_refused(folder.write(input.name, input.contents), input.complaint);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_file_and_a_directory) {
  check_refused(folder.path("no such file; $x.fa"), "No such file");
  std::filesystem::create_directory(folder.path("reads"));
  check_refused(folder.path("reads"), "Is a directory");
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_explained_once) {
  for (const std::string k : {"0", "33", "-1", "many"}) {
    const outcome refused = run(count(2, {"-k", k, ODEON_GENOME}));
    BOOST_TEST(refused.status != 0);
    BOOST_TEST(refused.out.empty());
    BOOST_TEST(contains(refused.err, "-k"), refused.err);
    BOOST_TEST(refused.err.find("--help") == refused.err.rfind("--help"), refused.err);
  }
  BOOST_TEST(contains(run(count(2, {})).err, "FILE is required"));
  BOOST_TEST(contains(bench::run_checked({{kmer, "--help"}}).out, "FASTA or FASTQ"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kmer::test
