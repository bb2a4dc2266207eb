#include "sequence_reader.hpp"

#include <kseq.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "input_file.hpp"

namespace kmer {
namespace {

int read_into(input::input_file* file, unsigned char* buffer, int size) {
  return static_cast<int>(file->read({buffer, static_cast<std::size_t>(size)}));
}

// The macro expands to C that converts freely between integer types.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
KSEQ_INIT(input::input_file*, read_into)  // NOLINT
#pragma GCC diagnostic pop

/// Has no early exit, so that it vectorises.
bool is_text(std::string_view characters) {
  unsigned char binary = 0;
  for (const char c : characters) {
    const auto byte = static_cast<unsigned char>(c);
    binary |= static_cast<unsigned char>((byte < ' ' || byte > '~') && byte != '\t');
  }
  return binary == 0;
}

}  // namespace

/// The file's bases as one stream. `kseq_read` parses FASTQ. FASTA is taken from the stream beneath
/// it, since a record, or even a line, may be a whole chromosome.
class sequence_reader::parser {
 public:
  explicit parser(const std::string& path) : file_{path}, kseq_{kseq_init(&file_), kseq_destroy} {
    format_ = skip_blanks();
    if (format_ != '>' && format_ != '@' && format_ != end_of_file) {
      file_.fail("not FASTA or FASTQ: it starts with neither '>' nor '@'");
    }
  }

  /// Appends to `piece` until it has `size` characters, or the file ends.
  void fill(std::string& piece, std::size_t size) {
    while (piece.size() < size) {
      if (unread_.empty() && !(format_ == '>' ? advance_fasta() : advance_fastq())) break;
      const std::string_view taken = unread_.substr(0, size - piece.size());
      piece += taken;
      unread_.remove_prefix(taken.size());
    }
    if (!is_text(piece)) file_.fail("corrupt: a sequence holds bytes that are not printable ASCII");
  }

 private:
  static constexpr int end_of_file = -1;

  /// Afterwards the character, if there is one, is in the stream's buffer.
  int peek() {
    const int next = ks_getc(kseq_->f);
    if (next != end_of_file) --kseq_->f->begin;
    return next;
  }

  int skip_blanks() {
    while (std::isspace(peek()) != 0) ks_getc(kseq_->f);
    return peek();
  }

  /// Takes what is buffered of the current line, without its line ending.
  std::string_view take_line_part() {
    kstream_t& stream = *kseq_->f;
    const std::string_view buffered{reinterpret_cast<const char*>(stream.buf + stream.begin),
                                    static_cast<std::size_t>(stream.end - stream.begin)};
    std::string_view part = buffered.substr(0, buffered.find('\n'));
    at_line_start_ = part.size() < buffered.size();
    stream.begin += static_cast<int>(part.size()) + (at_line_start_ ? 1 : 0);
    while (part.ends_with('\r')) part.remove_suffix(1);
    return part;
  }

  bool advance_fasta() {
    const int next = peek();
    if (next == end_of_file) return false;
    if (at_line_start_) in_header_ = next == '>';
    unread_ = take_line_part();
    if (in_header_) {
      check_header(unread_);
      unread_ = "N";
    }
    return true;
  }

  bool advance_fastq() {
    if (skip_blanks() == end_of_file) return false;
    ++record_;
    // Left to itself, kseq skips anything before a header.
    kseq_->last_char = ks_getc(kseq_->f);
    if (kseq_->last_char != '@') fail_record("does not start with '@'");
    const int length = kseq_read(kseq_.get());
    check_header({kseq_->comment.s, kseq_->comment.l});
    // kseq clears `last_char` only once it has read qualities.
    if (kseq_->last_char != 0) fail_record("is truncated: it has no qualities");
    if (length < 0) fail_record("is truncated or corrupt: it needs one quality for each base");
    kseq_->seq.s[length] = 'N';  // In place of the terminating zero.
    unread_ = {kseq_->seq.s, kseq_->seq.l + 1};
    // kseq keeps the CR of an empty line.
    if (unread_.starts_with('\r')) unread_.remove_prefix(1);
    return true;
  }

  /// With CR alone for a line ending, the whole file would pass for one header.
  void check_header(std::string_view text) const {
    if (text.find('\r') < text.find_last_not_of('\r') + 1)
      file_.fail("lines must end in LF or CRLF");
  }

  [[noreturn]] void fail_record(const char* reason) const {
    file_.fail("FASTQ record " + std::to_string(record_) + " " + reason);
  }

  input::input_file file_;
  std::unique_ptr<kseq_t, void (*)(kseq_t*)> kseq_;
  std::string_view unread_;
  std::uint64_t record_ = 0;
  int format_ = end_of_file;
  bool at_line_start_ = true;
  bool in_header_ = false;
};

sequence_reader::sequence_reader(const std::string& path, int k, std::size_t piece_size)
    : parser_{std::make_unique<parser>(path)},
      k_{static_cast<std::size_t>(k)},
      piece_size_{piece_size} {}

sequence_reader::~sequence_reader() = default;

std::string sequence_reader::next() {
  std::string piece;
  piece.reserve(piece_size_);
  piece += overlap_;
  parser_->fill(piece, piece_size_);
  if (piece.size() < k_) return {};
  overlap_.assign(piece, piece.size() - (k_ - 1));
  return piece;
}

}  // namespace kmer
