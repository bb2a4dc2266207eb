#include "messages/peer_table.hpp"

namespace odeon::fabric {

std::optional<peer_id> peer_table::add(endpoint_id id, transport& via, bytes contact) {
  const std::lock_guard guard{adding_};
  const peer_id next = size_.load();
  if (std::size_t{next} * 2 >= index_.size()) grow_index(next);
  peer_id& slot = index_slot(id);
  if (slot != any_peer) return slot;

  const std::optional<route> way = via.route_to(id, contact);
  if (!way) return std::nullopt;
  const bool is_new = free_.empty();
  if (const place at = place_of(next); is_new && at.index == 0)
    chunks_[at.chunk] = std::vector<peer_record>(std::size_t{1} << (at.chunk + first_chunk_bits));
  slot = is_new ? next : free_.pop();
  peer_record& record = (*this)[slot];
  record.id = id;
  record.via = &via;
  record.way = *way;
  // Partner: the acquire in `has_record`.
  if (is_new) size_.store(next + 1, std::memory_order_release);
  return slot;
}

std::optional<peer_id> peer_table::find(endpoint_id id) {
  const std::lock_guard guard{adding_};
  const peer_id found = index_.empty() ? any_peer : index_slot(id);
  return found != any_peer ? std::optional{found} : std::nullopt;
}

void peer_table::remove(peer_id peer) {
  const std::lock_guard guard{adding_};
  peer_record& record = (*this)[peer];
  peer_id& slot = index_slot(record.id);
  slot = any_peer;
  // Those behind the gap may have passed over it, so they find their places again.
  const std::size_t mask = index_.size() - 1;
  for (auto at = static_cast<std::size_t>(&slot - index_.data()) + 1; index_[at & mask] != any_peer;
       ++at) {
    const peer_id moved = std::exchange(index_[at & mask], any_peer);
    index_slot((*this)[moved].id) = moved;
  }
  record.via = nullptr;
  record.is_trusted = false;
}

void peer_table::recycle(peer_id peer) {
  const std::lock_guard guard{adding_};
  free_.push(peer_id{peer});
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
  for (peer_id peer = 0; peer < count; ++peer)
    if (contains(peer)) index_slot((*this)[peer].id) = peer;
}

}  // namespace odeon::fabric
