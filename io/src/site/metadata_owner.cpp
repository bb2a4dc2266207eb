#include "site/metadata_owner.hpp"

#include "odeon/personas/detail/futures/completion.hpp"

namespace odeon::io::detail {
namespace {

catalog::mode catalog_mode(journaled_file::purpose why) noexcept {
  if (why == journaled_file::purpose::read) return catalog::mode::read;
  return why == journaled_file::purpose::append ? catalog::mode::append : catalog::mode::create;
}

}  // namespace

metadata_owner::metadata_owner(storage& where, const std::filesystem::path& path,
                               journaled_file::purpose why, std::uint64_t nonce,
                               const std::filesystem::path& model, const file_limits& limits)
    : most_bytes_{limits.in_flight()},
      bytes_{where, path, why, nonce, model},
      contents_{bytes_, catalog_mode(why), {limits.alignment, limits.parcel}} {
  if (catalog_mode(why) == catalog::mode::append) bytes_.trim(contents_.end());
  if (catalog_mode(why) == catalog::mode::create) commit(false);
}

metadata_reply metadata_owner::run(const metadata_request& wanted) {
  using kind = metadata_request::kind;
  const kind what = wanted.what;
  metadata_reply found;
  try {
    if (what == kind::locate_to_read || what == kind::locate_to_write) {
      found.places =
          contents_.locate(wanted.id, wanted.shape, wanted.wanted, what == kind::locate_to_write);
    } else if (what == kind::read_bytes) {
      found.chunks.push_back(read_bytes(wanted));
    } else if (what == kind::write_bytes) {
      write_bytes(wanted);
    } else if (what == kind::store) {
      for (const parcel& each : wanted.chunks) contents_.store(wanted.id, wanted.shape, each);
    } else {
      for (const parcel& each : wanted.chunks)
        found.chunks.push_back(contents_.fetch(wanted.id, wanted.shape, each.chunk));
    }
    found.shape = contents_.shape_of(wanted.id);
  } catch (...) {
    found = {fault_of(
        odeon::detail::to_error(std::current_exception()),
        what == kind::locate_to_write || what == kind::store || what == kind::write_bytes)};
  }
  return found;
}

std::uint64_t metadata_owner::size_of_bytes(const std::vector<interval>& ranges) const {
  std::uint64_t size = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin > end || end > contents_.end() || end - begin > most_bytes_ - size)
      throw error{errc::malformed, "a rank names bytes that are no window of the file"};
    size += end - begin;
  }
  return size;
}

parcel metadata_owner::read_bytes(const metadata_request& wanted) {
  parcel found{.bytes = std::string(size_of_bytes(wanted.wanted), '\0')};
  std::span<std::byte> rest = std::as_writable_bytes(std::span{found.bytes});
  for (const auto& [begin, end] : wanted.wanted) {
    bytes_.file()->read(begin, rest.first(end - begin));
    rest = rest.subspan(end - begin);
  }
  return found;
}

void metadata_owner::write_bytes(const metadata_request& wanted) {
  if (wanted.chunks.size() != 1 || wanted.chunks[0].bytes.size() != size_of_bytes(wanted.wanted))
    throw error{errc::malformed, "a rank sends another number of bytes than it names"};
  fabric::bytes rest = std::as_bytes(std::span{wanted.chunks[0].bytes});
  for (const auto& [begin, end] : wanted.wanted) {
    bytes_.write_through(begin, rest.first(end - begin));
    rest = rest.subspan(end - begin);
  }
}

void metadata_owner::commit(bool is_durable) {
  contents_.flush();
  bytes_.commit(contents_.end(), is_durable);
}

}  // namespace odeon::io::detail
