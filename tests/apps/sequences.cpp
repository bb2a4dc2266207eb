#include "sequences.hpp"

#include <zlib.h>

#include <memory>
#include <stdexcept>

namespace kmer::test {

std::string random_text(std::mt19937_64& random, std::size_t size, std::string_view alphabet) {
  std::string text(size, ' ');
  for (char& letter : text) letter = alphabet[random() % alphabet.size()];
  return text;
}

std::string gzip(std::string contents) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner{&stream, deflateEnd};
  std::string packed(deflateBound(&stream, contents.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(contents.data());
  stream.avail_in = static_cast<uInt>(contents.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::runtime_error{"deflate failed"};
  packed.resize(stream.total_out);
  return packed;
}

std::vector<bad_input> bad_inputs() {
  std::mt19937_64 random{1};
  const std::string bases = random_text(random, 300'000);
  const std::string fasta = ">good\n" + bases + "\n";
  const std::string fastq = "@good\n" + bases + "\n+\n" + std::string(bases.size(), 'I') + "\n";
  const std::string packed = gzip(fasta);
  const auto damaged = [&](std::size_t at) {
    std::string copy = packed;
    copy[at] ^= 0x55;
    return copy;
  };
  return {
      {"prose.txt", "Dear reader,\n>ACGT\nACGTACGT\n", "not FASTA or FASTQ"},
      {"prose.txt.gz", gzip("Dear reader,\n"), "not FASTA or FASTQ"},
      {"headless.fa", bases, "not FASTA or FASTQ"},
      {"zeros.fa", std::string(4096, '\0'), "not FASTA or FASTQ"},
      {"hole.fa", fasta + std::string(4096, '\0') + fasta, "corrupt"},
      {"plain-then-gzip.fa", fasta + packed, "corrupt"},
      {"cr.fa", ">old\rACGTACGT\rACGT\r", "LF or CRLF"},
      {"cr.fq", "@old\rACGT\r+\rIIII\r", "LF or CRLF"},
      {"alignments.sam", "@HD\tVN:1.6\n@SQ\tSN:x\tLN:4\n", "record 1"},
      {"cut-at-marker.fq", fastq + "@", "record 2 is truncated"},
      {"cut-in-header.fq", fastq + "@rea", "record 2 is truncated"},
      {"cut-in-bases.fq", fastq + "@read\nACG", "record 2 is truncated"},
      {"cut-at-plus.fq", fastq + "@read\nACGT\n+", "record 2 is truncated"},
      {"cut-after-plus.fq", fastq + "@read\nACGT\n+\n", "record 2 is truncated"},
      {"cut-in-qualities.fq", fastq + "@read\nACGT\n+\nIII", "record 2 is truncated"},
      {"long-qualities.fq", fastq + "@read\nACGT\n+\nIIIII\n", "one quality for each base"},
      {"lost-header.fq", fastq + "ACGT\n+\nIIII\n" + fastq, "record 2 does not start with '@'"},
      {"cut-in-header.fa.gz", packed.substr(0, 5), "truncated"},
      {"cut-in-data.fa.gz", packed.substr(0, packed.size() / 2), "truncated"},
      {"cut-in-trailer.fa.gz", packed.substr(0, packed.size() - 1), "truncated"},
      {"cut-in-second-member.fa.gz", packed + packed[0], "truncated"},
      {"wrong-data.fa.gz", damaged(packed.size() / 2), "corrupt"},
      {"wrong-checksum.fa.gz", damaged(packed.size() - 6), "corrupt"},
      {"wrong-second-signature.fa.gz", packed + damaged(0), "corrupt"},
  };
}

}  // namespace kmer::test
