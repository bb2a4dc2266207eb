#include <algorithm>

#include "transports/ofi/port.hpp"

namespace odeon::fabric::ofi {
namespace {

bool is_read(const slot& each) noexcept {
  return each.is_posted && each.part.token != nullptr && !each.part.is_write;
}

}  // namespace

port::~port() {
  if (!is_tcp()) return;
  // As in `may_remove`.
  for (const slot& each : slots_)
    if (is_read(each)) shut_connection(each.peer);
  // What the socket still holds comes first.
  const time_point deadline = real_clock{}.now() + std::chrono::seconds{1};
  while (std::ranges::any_of(slots_, is_read) && real_clock{}.now() < deadline)
    static_cast<void>(reap());
}

bool port::works_for(const session& owner) const noexcept {
  return std::ranges::any_of(
      slots_, [&](const slot& each) { return each.is_posted && each.owner == &owner; });
}

bool port::may_remove(fi_addr_t address) const noexcept {
  return !is_tcp() || std::ranges::none_of(slots_, [&](const slot& each) {
    return is_read(each) && each.peer == address;
  });
}

void port::remove_connection(fi_addr_t& address) {
  alignas(std::max_align_t) std::array<std::byte, 2 * FI_NAME_MAX> name{};
  std::size_t size = FI_NAME_MAX;
  if (fi_av_lookup(addresses_.get(), address, name.data(), &size) != 0) return;
  // The table counts the insertions of a name, so this keeps the entry while its connection goes.
  fi_addr_t again = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(addresses_.get(), name.data(), 1, &again, 0, nullptr) != 1) return;
  fi_av_remove(addresses_.get(), &address, 1, 0);
  address = again;
}

void port::remove_address(fi_addr_t address) noexcept {
  fi_av_remove(addresses_.get(), &address, 1, 0);
}

void port::shut_connection(fi_addr_t address) noexcept {
  if (const std::optional<tcp_path> path = tcp_path_to(address))
    shut_sockets(path->ours, path->theirs);
}

}  // namespace odeon::fabric::ofi
