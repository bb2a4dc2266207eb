#include "storage/files.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "odeon/fabric/in_quotes.hpp"
#include "odeon/io/recover.hpp"
#include "storage/journal.hpp"

namespace odeon::io {
namespace detail {
namespace {

constexpr std::byte changing_mark{0x80};

/// Where the version of its superblock is, and that byte.
std::pair<std::uint64_t, std::byte> superblock_version_of(stored_file& file) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  constexpr std::uint64_t smallest_user_block = 512;
  const std::uint64_t size = file.size();
  for (std::uint64_t offset = 0; offset < size;
       offset = std::max(2 * offset, smallest_user_block)) {
    std::array<char, signature.size() + 1> found{};
    file.read(offset, std::as_writable_bytes(std::span{found}));
    if (std::string_view{found.data(), signature.size()} == signature)
      return {offset + signature.size(), static_cast<std::byte>(found.back())};
  }
  throw error{errc::invalid_argument, "it is not an HDF5 file"};
}

}  // namespace

std::uint32_t crc_of(fabric::bytes data, std::uint32_t sum) noexcept {
  return static_cast<std::uint32_t>(
      crc32_z(sum, reinterpret_cast<const Bytef*>(data.data()), data.size()));
}

error about_file(const std::filesystem::path& path, const error& cause) {
  return {cause.code(), fmt::format("{}: {}", fabric::in_quotes(path.native()), cause.what())};
}

std::filesystem::path resolved(const std::filesystem::path& path) {
  if (path.empty() || path.native().find('\0') != std::string::npos)
    throw error{errc::invalid_argument, "that is no name of a file"};
  std::error_code failure;
  std::filesystem::path whole = std::filesystem::absolute(path, failure);
  if (!failure) whole = std::filesystem::weakly_canonical(whole, failure);
  // As many links as Linux follows.
  for (int left = 40; !failure; --left) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(whole, no_link);
    if (no_link) break;
    whole = std::filesystem::weakly_canonical(whole.parent_path() / target, failure);
    if (left == 0) failure = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  }
  if (failure) throw error{errc::io_failure, failure.message()};
  return whole;
}

std::unique_ptr<stored_file> open_if_there(storage& where, const std::filesystem::path& path,
                                           storage::mode how) {
  try {
    return where.open(path, how);
  } catch (const error& cause) {
    if (cause.code() != errc::not_found) throw;
    return nullptr;
  }
}

void lock(stored_file& file, bool is_exclusive) {
  if (!file.try_lock(is_exclusive))
    throw error{errc::unavailable,
                fmt::format("it is locked, by this program or another that has it open{}",
                            is_exclusive ? "" : " to write")};
}

void refuse_unless_hdf5(stored_file& file) {
  superblock_version_of(file);
}

void mark_as_changing(stored_file& file, bool is_changing) {
  const auto [offset, version] = superblock_version_of(file);
  const std::byte marked = is_changing ? version | changing_mark : version & ~changing_mark;
  write_to(file, offset, {&marked, 1});
}

void refuse_if_changing(stored_file& file) {
  if ((superblock_version_of(file).second & changing_mark) != std::byte{})
    throw error{errc::io_failure,
                "it is in the middle of a flush; if its writer has gone, put the file that ends in "
                ".odeon-journal back beside it"};
}

bool settle_journal(storage& where, const std::filesystem::path& path, stored_file& file) {
  const std::filesystem::path name = journal::path_for(path);
  std::unique_ptr<stored_file> own = open_if_there(where, name, storage::mode::read);
  if (!own) {
    refuse_if_changing(file);
    return false;
  }
  journal changes{file, std::move(own)};
  const bool is_sealed = changes.load();
  is_sealed ? changes.apply(true) : refuse_if_changing(file);
  where.remove(name);
  if (is_sealed) where.sync_folder(path.parent_path());
  return is_sealed;
}

}  // namespace detail

result<bool> recover(const std::filesystem::path& path, storage& where) {
  try {
    const std::filesystem::path real = detail::resolved(path);
    const std::unique_ptr<stored_file> readable = where.open(real, storage::mode::read);
    detail::refuse_unless_hdf5(*readable);
    if (!detail::open_if_there(where, detail::journal::path_for(real), storage::mode::read)) {
      detail::refuse_if_changing(*readable);
      return false;
    }
    const std::unique_ptr<stored_file> file = where.open(real, storage::mode::write);
    detail::lock(*file, true);
    return detail::settle_journal(where, real, *file);
  } catch (const error& cause) {
    return detail::about_file(path, cause);
  }
}

}  // namespace odeon::io
