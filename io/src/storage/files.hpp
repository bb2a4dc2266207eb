#pragma once

// What is done with files of any storage.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "odeon/fabric/error.hpp"
#include "odeon/io/storage.hpp"

namespace odeon::io::detail {

inline void write_to(stored_file& file, std::uint64_t offset, fabric::bytes data) {
  file.write(offset, {&data, 1});
}

/// Returns once the writes so far have reached the file's server, or else the disk itself.
inline void complete_writes(stored_file& file, bool is_durable) {
  is_durable ? file.sync() : file.write_back();
}

/// zlib's CRC-32, going on from `sum`.
std::uint32_t crc_of(fabric::bytes data, std::uint32_t sum = 0) noexcept;

/// The failure, with the file's name in front.
error about_file(const std::filesystem::path& path, const error& cause);

/// Absolute and with no symbolic link, so that every name of a file leads to the same journal. A
/// link is followed even if it leads to nothing yet.
std::filesystem::path resolved(const std::filesystem::path& path);

/// Null if there is none.
std::unique_ptr<stored_file> open_if_there(storage& where, const std::filesystem::path& path,
                                           storage::mode how);
/// Throws if another program's lock is in the way.
void lock(stored_file& file, bool is_exclusive);
void refuse_unless_hdf5(stored_file& file);

/// While a file has this mark, HDF5 refuses it: its superblock has no version that exists.
void mark_as_changing(stored_file& file, bool is_changing);
/// For a file that has no journal to apply.
void refuse_if_changing(stored_file& file);

/// For a file that is locked exclusively: applies its journal if that is sealed, and removes it.
/// Returns whether it was.
bool settle_journal(storage& where, const std::filesystem::path& path, stored_file& file);

}  // namespace odeon::io::detail
