#include "memory/map_cache.hpp"

#include <algorithm>
#include <new>

namespace odeon::fabric {
namespace {

constexpr std::size_t smallest_table = 16;

}  // namespace

void map_cache::table::insert(std::uint64_t id, peer_id peer,
                              const std::atomic<std::uint64_t>* seal,
                              std::span<std::byte> memory) noexcept {
  std::size_t at = id >> 1;
  while (entries[at & mask].id.load() != 0) ++at;
  entry& free = entries[at & mask];
  free.peer = peer;
  free.seal = seal;
  free.memory = memory;
  // Partner: the acquire in `look_up`.
  free.id.store(id, std::memory_order_release);
}

std::span<std::byte> map_cache::admit(peer_id peer, const memory_key& key) noexcept {
  // What the key and the peer rule out needs neither the lock nor an entry.
  const key_route route = key_route::of(key);
  if (route.is_shared == 0 || key.id == 0 || !peers_.contains(peer)) return {};
  const peer_record& record = peers_[peer];
  const bool is_own = record.id == self_;
  if (record.id != route.owner || !(is_own || (maps_others_ && record.via->shares_memory())))
    return {};

  const std::lock_guard guard{lock_};
  if (std::ranges::count(lost_, peer) != 0) return {};
  if (look_up(key.id) == nullptr) {
    try {
      make_room();
      blank_retired();
      const std::optional<page_view> view = is_own ? own_.pages_of(key.id) : map_pages(key);
      if (view) {
        mappings_.push_back({peer, view->seal, view->mapping});
        tables_.back()->insert(key.id, peer, view->seal, view->memory);
      } else {
        tables_.back()->insert(key.id, peer, &no_seal_, {});
      }
      ++count_;
    } catch (const std::bad_alloc&) {
      return {};
    }
  }
  return look_up(key.id)->memory_for(peer);
}

void map_cache::lose(peer_id peer) {
  if (!peers_[peer].via->shares_memory()) return;
  const std::lock_guard guard{lock_};
  lost_.push_back(peer);
  disown(peer);
}

void map_cache::disown(peer_id peer) noexcept {
  if (tables_.empty()) return;
  for (entry& each : tables_.back()->entries)
    if (each.peer == peer) each.peer = nobody;
}

void map_cache::forget(peer_id peer) {
  const std::lock_guard guard{lock_};
  std::erase(lost_, peer);
  disown(peer);
  for (std::vector<held_pages>* list : {&mappings_, &blanked_})
    std::erase_if(*list, [&](const held_pages& each) { return each.owner == peer; });
}

void map_cache::blank_retired() {
  if (mappings_.size() < next_sweep_) return;
  for (std::size_t at = mappings_.size(); at-- > 0;) {
    const held_pages& each = mappings_[at];
    // A region of our own shares its mapping until the NIC has done with it.
    if (each.seal->load() != 0 || each.mapping.use_count() != 1 || !each.mapping->blank()) continue;
    blanked_.push_back(each);
    mappings_[at] = mappings_.back();
    mappings_.pop_back();
  }
  next_sweep_ = 2 * mappings_.size() + smallest_table;
}

void map_cache::make_room() {
  const table* const old = current_.load();
  if (old != nullptr && (count_ + 1) * 2 <= old->entries.size()) return;
  table& larger = *tables_.emplace_back(
      std::make_unique<table>(old != nullptr ? 2 * old->entries.size() : smallest_table));
  if (old != nullptr) {
    for (const entry& each : old->entries)
      if (const std::uint64_t id = each.id.load())
        larger.insert(id, each.peer, each.seal, each.memory);
  }
  // Partner: the acquire in `look_up`.
  current_.store(&larger, std::memory_order_release);
}

}  // namespace odeon::fabric
