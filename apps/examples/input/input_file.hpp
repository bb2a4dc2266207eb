#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace input {

/// Whether another process that opens `path` may find other contents, or take these away: true of a
/// pipe or a device, and of whatever this process has as its standard input.
bool is_stream(const std::string& path);

/// The contents of a file or pipe, inflated if it is gzip.
///
/// `gzread` would be shorter, but it takes a member with a damaged signature for the end of the
/// file, and drops the rest in silence.
class input_file {
 public:
  explicit input_file(std::string path);
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file();

  /// Fills `into`, unless the contents end first. Returns how many bytes it got.
  std::size_t read(std::span<unsigned char> into);

  /// Throws the `std::runtime_error` "PATH: `reason`", as every failure here does.
  [[noreturn]] void fail(std::string_view reason) const;

 private:
  struct closer {
    void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
  };

  bool refill();
  void inflate_some();
  void copy_some();

  std::string path_;
  std::unique_ptr<std::FILE, closer> file_;
  std::vector<unsigned char> raw_;
  z_stream stream_{};
  bool gzip_ = false;
  bool inside_member_ = false;
};

}  // namespace input
