#include "input_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace input {
namespace {

constexpr std::size_t raw_bytes = std::size_t{64} << 10;
constexpr int gzip_format = MAX_WBITS + 16;

}  // namespace

bool is_stream(const std::string& path) {
  struct stat named{};
  // Whoever opens it gets the error.
  if (::stat(path.c_str(), &named) != 0) return false;
  struct stat input{};
  return !S_ISREG(named.st_mode) || (::fstat(STDIN_FILENO, &input) == 0 &&
                                     input.st_dev == named.st_dev && input.st_ino == named.st_ino);
}

input_file::input_file(std::string path)
    : path_{std::move(path)}, file_{std::fopen(path_.c_str(), "rbe")}, raw_(raw_bytes) {
  if (!file_) fail(std::generic_category().message(errno));
  gzip_ = refill() && raw_[0] == 0x1f && raw_[1] == 0x8b;
  if (inflateInit2(&stream_, gzip_format) != Z_OK) throw std::bad_alloc{};
}

input_file::~input_file() {
  inflateEnd(&stream_);
}

std::size_t input_file::read(std::span<unsigned char> into) {
  stream_.next_out = into.data();
  stream_.avail_out = static_cast<uInt>(into.size());
  while (stream_.avail_out > 0) {
    if (stream_.avail_in == 0 && !refill()) {
      if (inside_member_) fail("the gzip data is truncated");
      break;
    }
    gzip_ ? inflate_some() : copy_some();
  }
  return into.size() - stream_.avail_out;
}

void input_file::fail(std::string_view reason) const {
  throw std::runtime_error{path_ + ": " + std::string{reason}};
}

bool input_file::refill() {
  stream_.next_in = raw_.data();
  stream_.avail_in = static_cast<uInt>(std::fread(raw_.data(), 1, raw_.size(), file_.get()));
  if (std::ferror(file_.get()) != 0) fail(std::generic_category().message(errno));
  return stream_.avail_in > 0;
}

void input_file::inflate_some() {
  if (!inside_member_) inflateReset(&stream_);
  const int status = inflate(&stream_, Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END) {
    fail(std::string{"the gzip data is corrupt: "} +
         (stream_.msg != nullptr ? stream_.msg : zError(status)));
  }
  inside_member_ = status == Z_OK;
}

void input_file::copy_some() {
  const uInt size = std::min(stream_.avail_in, stream_.avail_out);
  stream_.next_out = std::copy_n(stream_.next_in, size, stream_.next_out);
  stream_.next_in += size;
  stream_.avail_in -= size;
  stream_.avail_out -= size;
}

}  // namespace input
