#include "site/keeper.hpp"

#include "odeon/personas/detail/completion.hpp"

namespace odeon::io::detail {
namespace {

catalog::mode catalog_mode(journaled_file::purpose why) noexcept {
  if (why == journaled_file::purpose::read) return catalog::mode::read;
  return why == journaled_file::purpose::append ? catalog::mode::append : catalog::mode::create;
}

}  // namespace

keeper::keeper(storage& where, const std::filesystem::path& path, journaled_file::purpose why,
               std::uint64_t nonce, const file_limits& limits)
    : bytes_{where, path, why, nonce},
      contents_{bytes_, catalog_mode(why), {limits.alignment, limits.parcel}} {
  if (catalog_mode(why) == catalog::mode::append) bytes_.trim(contents_.end());
  if (catalog_mode(why) == catalog::mode::create) commit(false);
}

findings keeper::run(const errand& wanted) {
  using enum errand::kind;
  findings found;
  try {
    if (wanted.what == locate_to_read || wanted.what == locate_to_write)
      found.places =
          contents_.locate(wanted.id, wanted.shape, wanted.wanted, wanted.what == locate_to_write);
    for (const parcel& each : wanted.chunks) {
      if (wanted.what == store) {
        contents_.store(wanted.id, wanted.shape, each);
      } else {
        found.chunks.push_back(contents_.fetch(wanted.id, wanted.shape, each.chunk));
      }
    }
    found.shape = contents_.shape_of(wanted.id);
  } catch (...) {
    found = {fault_of(odeon::detail::to_error(std::current_exception()),
                      wanted.what == locate_to_write || wanted.what == store)};
  }
  return found;
}

void keeper::commit(bool is_durable) {
  contents_.flush();
  bytes_.commit(contents_.end(), is_durable);
}

}  // namespace odeon::io::detail
