#include "odeon/runtime/detail/launch/standard_output.hpp"

#include <stdio_ext.h>
#include <ext/stdio_filebuf.h>
#include <ext/stdio_sync_filebuf.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <thread>

#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {
namespace {

/// The buffer that `sync_with_stdio(false)` gives a stream beside that of `file`. Null if it has
/// none, or if the program has sent the stream elsewhere.
std::streambuf* unsynchronised_buffer(const std::ostream& stream, const std::FILE* file) noexcept {
  auto* const buffer = dynamic_cast<__gnu_cxx::stdio_filebuf<char>*>(stream.rdbuf());
  return buffer != nullptr && buffer->file() == file ? buffer : nullptr;
}

/// Returns false if a write failed.
bool flush_unsynchronised(const std::ostream& stream, const std::FILE* file) {
  std::streambuf* const buffer = unsynchronised_buffer(stream, file);
  return buffer == nullptr || buffer->pubsync() == 0;
}

void synchronise(std::ostream& stream, std::FILE* file) {
  if (unsynchronised_buffer(stream, file) == nullptr) return;
  stream.flush();
  const std::ios::iostate state = stream.rdstate();
  // Never freed, since the standard streams outlast every destructor.
  stream.rdbuf(new __gnu_cxx::stdio_sync_filebuf<char>{file});
  stream.clear(state);
}

}  // namespace

void write_output_by_lines() {
  static std::once_flag once;
  std::call_once(once, [] {
    // A longer line takes several writes. The buffer is ours because glibc, given none, goes on
    // filling the one that is in use.
    static std::array<char, std::size_t{64} << 10> longest_line;
    const bool is_unbuffered = ::__fbufsize(stdout) == 1;
    // It fails only if earlier output cannot be written, which `complete_output` reports.
    if (!is_unbuffered && ::fileno(stdout) >= 0)
      static_cast<void>(std::setvbuf(stdout, longest_line.data(), _IOLBF, longest_line.size()));
    synchronise(std::cout, stdout);
    synchronise(std::clog, stderr);
  });
}

void flush_output() noexcept {
  constexpr int most_tries = 200;
  for (int tries = 1; ::ftrylockfile(stdout) != 0; ++tries) {
    if (tries == most_tries) return;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  static_cast<void>(std::fflush(stdout));
  ::funlockfile(stdout);
  flush_unsynchronised(std::cout, stdout);
  flush_unsynchronised(std::clog, stderr);
}

result<> complete_output() {
  constexpr std::string_view action = "cannot write the standard output";
  // A program that has closed the stream has been told by `fclose`.
  const int descriptor = ::fileno(stdout);
  if (descriptor < 0) return {};
  if (!flush_unsynchronised(std::cout, stdout) || std::fflush(stdout) != 0)
    return system_failure(action);
  // The C library keeps no cause of an earlier failure.
  if (std::ferror(stdout) != 0)
    return error{errc::unavailable,
                 std::string{action} + ": some of it was lost, as to a full disk or a closed pipe"};
  return confirm_writes(descriptor, action);
}

}  // namespace odeon::detail
