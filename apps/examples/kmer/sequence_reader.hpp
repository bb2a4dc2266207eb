#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace kmer {

/// Cuts a FASTA or FASTQ file, plain or gzip, into pieces that can be counted apart: each k-mer of
/// the file lies whole in exactly one piece. An `N` stands between records. It holds one FASTQ
/// record at a time, and never a whole FASTA record.
///
/// A file that cannot be read to its end throws a `std::runtime_error` that names it.
class sequence_reader {
 public:
  /// A piece has at most `piece_size` characters, which must be at least `k`.
  sequence_reader(const std::string& path, int k, std::size_t piece_size);
  sequence_reader(const sequence_reader&) = delete;
  sequence_reader& operator=(const sequence_reader&) = delete;
  ~sequence_reader();

  /// The next piece, or an empty one at the end.
  std::string next();

 private:
  class parser;

  std::unique_ptr<parser> parser_;
  std::size_t k_;
  std::size_t piece_size_;
  std::string overlap_;
};

}  // namespace kmer
