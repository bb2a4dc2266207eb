#include "peer_table.hpp"

namespace odeon::fabric {

std::optional<peer_id> peer_table::add(endpoint_id id, transport& via, bytes contact) {
  const std::lock_guard guard{adding_};
  const peer_id next = size_.load();
  if (std::size_t{next} * 2 >= index_.size()) grow_index(next);
  peer_id& slot = index_slot(id);
  if (slot != any_peer) return slot;

  const std::optional<route> way = via.route_to(id, contact);
  if (!way) return std::nullopt;
  if (const place at = place_of(next); at.index == 0)
    chunks_[at.chunk] = std::vector<peer_record>(std::size_t{1} << (at.chunk + first_chunk_bits));
  peer_record& record = (*this)[next];
  record.id = id;
  record.via = &via;
  record.way = *way;
  slot = next;
  // Partner: the acquire in `contains`.
  size_.store(next + 1, std::memory_order_release);
  return next;
}

peer_id& peer_table::index_slot(endpoint_id id) noexcept {
  // Ids are random, so they are their own hash.
  const std::size_t mask = index_.size() - 1;
  std::size_t at = id & mask;
  while (index_[at] != any_peer && (*this)[index_[at]].id != id) at = (at + 1) & mask;
  return index_[at];
}

void peer_table::grow_index(peer_id count) {
  index_.assign(std::bit_ceil((std::size_t{count} + 1) * 2), any_peer);
  for (peer_id peer = 0; peer < count; ++peer) index_slot((*this)[peer].id) = peer;
}

}  // namespace odeon::fabric
