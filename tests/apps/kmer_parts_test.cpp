#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "count_table.hpp"
#include "extract.hpp"
#include "scratch_folder.hpp"
#include "sequence_reader.hpp"
#include "sequences.hpp"

namespace kmer::test {
namespace {

using word_counts = std::map<std::string, int>;

word_counts words_in(const std::string& text, std::size_t k, word_counts seen = {}) {
  for (std::size_t at = 0; at + k <= text.size(); ++at) {
    const std::string word = text.substr(at, k);
    if (word.find('N') == std::string::npos) ++seen[word];
  }
  return seen;
}

struct files {
  /// The k-mers of a file, as they are spelled there.
  word_counts read(const std::string& contents, int k, std::size_t piece_size = 1000) const {
    sequence_reader reader{folder.write("input", contents), k, piece_size};
    word_counts seen;
    for (std::string piece = reader.next(); !piece.empty(); piece = reader.next()) {
      BOOST_REQUIRE(piece.size() <= piece_size);
      seen = words_in(piece, static_cast<std::size_t>(k), std::move(seen));
    }
    return seen;
  }

  static std::string complaint_about(const std::string& path) {
    try {
      sequence_reader reader{path, 21, 1000};
      while (!reader.next().empty()) {
      }
    } catch (const std::runtime_error& failure) {
      return failure.what();
    }
    return "none";
  }

  bench::scratch_folder folder;
};

std::string reverse_complement(std::string bases) {
  std::ranges::reverse(bases);
  for (char& base : bases) base = "TGCA"[std::string_view{"ACGT"}.find(base)];
  return bases;
}

batch sorted_keys(std::string_view bases, int k) {
  batch keys = extract(bases, k, 1)[0];
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reader, files)

BOOST_AUTO_TEST_CASE(every_layout_gives_the_same_kmers) {
  const word_counts expected = words_in("ACGTACNGGTT", 3);
  for (const std::string contents : {
           ">a\nACGTAC\n>b\nGGTT\n",
           ">a ACGT\nAC\nGT\nAC\n>empty\n>short\nAC\n>b\nGGTT",
           "\n\r\n>a\r\n\r\nACG\r\n\r\n\nTAC\r\n\r\n>b caf\xc3\xa9\r\nGGTT\r\n\r\n",
           "@a\nACGTAC\n+\nIIIIII\n@b\nGGTT\n+b\n@>+I",
           "@a \r\nACG\r\nTAC\r\n+\r\nIII\r\n@II\r\n\r\n@b\r\nGGTT\r\n+\r\nIIII\r\n\r\n",
           "@a\nACGTAC\n+\nIIIIII\n@empty\n\n+\n\n@b\nGGTT\n+\nIIII\n",
           "@a\r\nACGTAC\r\n+\r\nIIIIII\r\n@empty\r\n\r\n+\r\n\r\n@b\r\nGGTT\r\n+\r\nIIII\r\n",
       }) {
    BOOST_TEST(read(contents, 3) == expected, contents);
    BOOST_TEST(read(gzip(contents), 3) == expected, "gzip of " << contents);
  }
}

BOOST_AUTO_TEST_CASE(each_kmer_is_in_exactly_one_piece) {
  std::mt19937_64 random{1};
  const std::string first = random_text(random, 300);
  const std::string second = random_text(random, 200);
  const std::string contents = ">a\n" + first + "\n>b\n" + second;
  for (const int k : {1, 2, 21, 32}) {
    const auto length = static_cast<std::size_t>(k);
    const word_counts expected = words_in(second, length, words_in(first, length));
    for (std::size_t piece_size = length; piece_size < length + 20; ++piece_size) {
      BOOST_TEST(read(contents, k, piece_size) == expected, "k " << k << ", size " << piece_size);
    }
  }
}

BOOST_AUTO_TEST_CASE(lines_and_headers_may_straddle_the_parsers_buffer) {
  constexpr std::size_t kseq_buffer = 16384;
  for (std::size_t padding = kseq_buffer - 20; padding <= kseq_buffer + 2; ++padding) {
    const std::string header = ">" + std::string(padding, 'A');
    BOOST_TEST(read(header + "\r\nACG\r\nTAC\r\n>b\r\nGGTT", 3) == words_in("ACGTACNGGTT", 3),
               "padding " << padding);
  }
}

BOOST_AUTO_TEST_CASE(gzip_members_are_one_stream) {
  BOOST_TEST(read(gzip(">a\nAC") + gzip("") + gzip("GT\n") + gzip(""), 3) == words_in("ACGT", 3));
}

BOOST_AUTO_TEST_CASE(an_empty_file_has_no_kmers) {
  for (const std::string& contents : {std::string{}, gzip(""), std::string{"\n\n"}}) {
    BOOST_TEST(read(contents, 1).empty());
  }
}

BOOST_AUTO_TEST_CASE(bad_contents_are_refused_by_name) {
  for (const bad_input& input : bad_inputs()) {
    const std::string path = folder.write(input.name, input.contents);
    const std::string complaint = complaint_about(path);
    BOOST_TEST(complaint.starts_with(path + ": "), input.name << " got " << complaint);
    BOOST_TEST(complaint.find(input.complaint, path.size()) != std::string::npos, complaint);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_file_and_a_directory_are_refused_by_name) {
  BOOST_TEST(complaint_about(folder.path("x")) == folder.path("x: No such file or directory"));
  BOOST_TEST(complaint_about(folder.path(".")) == folder.path(".: Is a directory"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(extraction)

BOOST_AUTO_TEST_CASE(keys_are_equal_only_for_a_kmer_and_its_reverse_complement) {
  std::mt19937_64 random{2};
  const std::string bases = random_text(random, 2000) + std::string(40, 'A') + std::string(40, 'T');
  for (int k = 1; k <= max_k; ++k) {
    const auto length = static_cast<std::size_t>(k);
    const batch keys = extract(bases, k, 1)[0];
    BOOST_REQUIRE(keys.size() == bases.size() - length + 1);
    std::map<std::string, std::uint64_t> key_of;
    for (std::size_t at = 0; at < keys.size(); ++at) {
      const std::string word = bases.substr(at, length);
      const auto known = key_of.emplace(std::min(word, reverse_complement(word)), keys[at]).first;
      BOOST_REQUIRE(known->second == keys[at]);
    }
    BOOST_TEST(std::set(keys.begin(), keys.end()).size() == key_of.size(), "k " << k);
  }
}

BOOST_AUTO_TEST_CASE(case_is_ignored_and_any_other_letter_is_a_gap) {
  BOOST_TEST(sorted_keys("acgtTGca", 5) == sorted_keys("ACGTTGCA", 5));
  BOOST_TEST(sorted_keys("ACGRTTUGCA-A\xff"
                         "CC",
                         3) == sorted_keys("ACGNGCA", 3));
  BOOST_TEST(sorted_keys("ACGNGCA", 3).size() == 2U);
}

BOOST_AUTO_TEST_CASE(shards_are_even_and_agree_for_both_strands) {
  std::mt19937_64 random{3};
  const std::string bases = random_text(random, 70'020);
  std::vector<batch> forward = extract(bases, 21, 7);
  const std::vector<batch> backward = extract(reverse_complement(bases), 21, 7);
  for (batch& keys : forward) {
    BOOST_TEST((keys.size() > 9'500 && keys.size() < 10'500), keys.size());
    std::ranges::reverse(keys);
  }
  BOOST_TEST((forward == backward));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(table)

BOOST_AUTO_TEST_CASE(counts_survive_growth) {
  std::mt19937_64 random{4};
  batch keys(300'000);
  std::ranges::generate(keys, std::ref(random));
  count_table counts;
  const std::size_t first_size = counts.bytes();
  for (const std::size_t size : {10U, 5'000U, 300'000U}) counts.add(std::span{keys}.first(size));
  BOOST_TEST(counts.bytes() > first_size);
  BOOST_TEST(counts.distinct() == keys.size());
  BOOST_TEST((counts.tally() == histogram{{1, 295'000}, {2, 4'990}, {3, 10}}));
}

BOOST_AUTO_TEST_CASE(colliding_keys_overflow_around_the_end) {
  batch keys;
  for (std::uint64_t i = 0; i < 50; ++i) keys.insert(keys.end(), {~i, 49 - i});
  count_table counts;
  counts.add(keys);
  counts.add(keys);
  BOOST_TEST((counts.tally() == histogram{{2, 100}}));
}

BOOST_AUTO_TEST_CASE(counts_stop_at_the_top_and_repeats_take_no_memory) {
  count_table counts;
  const std::size_t first_size = counts.bytes();
  BOOST_TEST(counts.tally().empty());
  counts.add(batch(10'000, 1));
  counts.add(batch(10'001, 2));
  counts.add(batch(200'000, 0));
  BOOST_TEST((counts.tally() == histogram{{10'000, 1}, {10'001, 2}}));
  BOOST_TEST(counts.bytes() == first_size);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kmer::test
