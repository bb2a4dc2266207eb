#include "odeon/runtime/detail/services/key_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>

#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/qos/detail/protocols/admission.hpp"

namespace odeon::detail {
namespace {

error key_file_failure(errc code, std::string_view action, const std::string& path) {
  return {code,
          system_failure(fmt::format("cannot {} the key file {}", action, fabric::in_quotes(path)))
              .what()};
}

}  // namespace

result<> create_key_file(const std::string& path) {
  qos::job_key key{};
  qos::fill_random(key);
  const std::string text = qos::detail::key_to_text(key) + '\n';
  constexpr mode_t only_owner = S_IRUSR | S_IWUSR;
  const unique_fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, only_owner)};
  if (!file)
    return key_file_failure(errno == EEXIST ? errc::already_exists : errc::io_failure, "create",
                            path);
  // A short write sets no reason of its own.
  errno = ENOSPC;
  if (::fchmod(file.get(), only_owner) == 0 &&
      ::write(file.get(), text.data(), text.size()) == std::ssize(text) && ::fsync(file.get()) == 0)
    return {};
  const error cause = key_file_failure(errc::io_failure, "write", path);
  ::unlink(path.c_str());
  return cause;
}

result<qos::job_key> read_key_file(const std::string& path) {
  // A named pipe must not hold the caller up.
  const unique_fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat about{};
  std::array<char, 4096> text{};
  const ssize_t size =
      file && ::fstat(file.get(), &about) == 0 ? ::read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) return key_file_failure(errc::invalid_argument, "read", path);
  if ((about.st_mode & S_IRWXO) != 0)
    return error{errc::invalid_argument,
                 fmt::format("the key file {} is open to all users, with mode {:04o}: give it 0600",
                             fabric::in_quotes(path), about.st_mode & ACCESSPERMS)};
  const auto key = qos::detail::key_from_text({text.data(), static_cast<std::size_t>(size)});
  if (!key || about.st_size > size)
    return error{errc::invalid_argument,
                 fmt::format("the key file {} does not hold 64 hexadecimal digits, as one from "
                             "odeon keygen does",
                             fabric::in_quotes(path))};
  return *key;
}

}  // namespace odeon::detail
