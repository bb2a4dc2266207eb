#include "memory/region_table.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"

namespace odeon::fabric {

region_table::region_table(const transport_list& transports, sender& out, buffer_pool& pool,
                           bool is_guarded)
    : owner_{transports.id}, is_guarded_{is_guarded}, out_{out}, pool_{pool} {
  if (transports.simulated) id_stream_ = transports.id;
  for (const auto& via : transports.members) {
    has_shm_ |= via->shares_memory();
    if (nic* const found = via->rdma()) nics_.push_back(found);
  }
}

result<memory_key> region_table::add(std::span<std::byte> memory,
                                     std::unique_ptr<shared_pages::state> pages, peer_id only_for) {
  const result<std::uint64_t> id = choose_id(pages.get());
  if (!id) return id.error();
  entry added{memory, std::move(pages), {}, {}, only_for};
  added.nics.reserve(nics_.size());
  for (nic* each : nics_) {
    // A NIC asks for nothing but its own key, which can be guessed.
    if (is_guarded_ && only_for != any_peer) break;
    // We cannot keep the caller's memory until the leases are back.
    if (memory.empty() || (!added.pages && !each->withdraws_at_once())) continue;
    if (const auto known = each->register_memory(memory)) added.nics.emplace_back(each, *known);
  }

  key_route route{.owner = owner_};
  route.size = memory.size() & key_route::largest_size;
  route.is_on_nic = !added.nics.empty();
  if (added.pages) added.pages->publish(*id, has_shm_, route);
  const std::lock_guard guard{lock_};
  live_.emplace(*id, std::move(added));
  return memory_key{*id, std::bit_cast<decltype(memory_key::route)>(route)};
}

result<std::uint64_t> region_table::add_source(bytes memory) {
  result<std::uint64_t> id = choose_id(nullptr);
  if (!id) return id;
  entry added{{}, nullptr, {}, {}, std::nullopt};
  added.nics.reserve(nics_.size());
  for (nic* each : nics_) {
    if (is_guarded_ || memory.empty() || !each->withdraws_at_once()) continue;
    if (const auto known = each->register_source(memory)) added.nics.emplace_back(each, *known);
  }
  const std::lock_guard guard{lock_};
  live_.emplace(*id, std::move(added));
  return id;
}

result<std::uint64_t> region_table::choose_id(const shared_pages::state* pages) {
  const std::lock_guard guard{lock_};
  if (id_stream_) return odeon::detail::split_mix(*id_stream_) | 1;
  if (pages != nullptr) return pages->id();
  return random_word();
}

void region_table::remove(std::uint64_t id) noexcept {
  // A forked child shares our connections and NICs, and its copy of the lock may be held.
  if (::getpid() != process_) return;
  // Freeing pages takes long, so this outlives the lock.
  entry_map::node_type ending;
  const std::lock_guard guard{lock_};
  ending = live_.extract(id);
  if (ending.empty()) return;
  entry& region = ending.mapped();
  if (region.pages) region.pages->retire();
  // The link is open since the grant, so this fails only for a peer that is lost.
  const std::size_t lost = std::erase_if(region.holders, [&](peer_id holder) {
    return !out_.post_reserved(
        holder, start_message(pool_, {.kind = memory_message::recall, .region = id}));
  });
  if (lost != 0 || region.has_lost_holder) abandon(region);
  if (region.pages && !region.holders.empty()) {
    recalled_.insert(std::move(ending));
  } else {
    withdraw(region);
  }
}

std::optional<page_view> region_table::pages_of(std::uint64_t id) {
  const std::lock_guard guard{lock_};
  const auto found = live_.find(id);
  if (found == live_.end() || !found->second.pages) return std::nullopt;
  return found->second.pages->view();
}

result<> region_table::lend(std::uint64_t id, peer_id peer, const nic* via) {
  memory_header reply{.kind = memory_message::denial, .region = id};
  // Held while the grant leaves, or a recall could overtake it.
  const std::lock_guard guard{lock_};
  if (const auto found = live_.find(id); found != live_.end() && found->second.is_for(peer)) {
    entry& region = found->second;
    for (const auto& [holder, known] : region.nics) {
      if (holder != via) continue;
      if (std::ranges::count(region.holders, peer) == 0) region.holders.push_back(peer);
      reply.kind = memory_message::grant;
      reply.offset = region.memory.size();
      reply.first = known.start.address;
      reply.second = known.start.key;
    }
  }
  return out_.post_reserved(peer, start_message(pool_, reply));
}

void region_table::take_back(std::uint64_t id, peer_id peer) {
  const std::lock_guard guard{lock_};
  if (const auto found = recalled_.find(id); found != recalled_.end()) drop_holder(found, peer);
}

void region_table::lose(peer_id peer) {
  const std::lock_guard guard{lock_};
  for (auto each = recalled_.begin(); each != recalled_.end();) {
    if (std::ranges::count(each->second.holders, peer) != 0) abandon(each->second);
    each = drop_holder(each, peer);
  }
}

void region_table::forget(peer_id peer) {
  const std::lock_guard guard{lock_};
  for (auto& [id, region] : live_) {
    region.has_lost_holder |= std::erase(region.holders, peer) != 0;
    if (region.user == peer) region.user.reset();
  }
}

void region_table::abandon(const entry& ending) {
  if (ending.pages) abandoned_.push_back(ending.pages->view().mapping);
}

region_table::entry_map::iterator region_table::drop_holder(entry_map::iterator recalled,
                                                            peer_id peer) {
  entry& region = recalled->second;
  std::erase(region.holders, peer);
  if (!region.holders.empty()) return std::next(recalled);
  withdraw(region);
  return recalled_.erase(recalled);
}

void region_table::withdraw(const entry& ending) noexcept {
  for (const auto& [holder, known] : ending.nics) holder->withdraw(known);
}

void region_table::forget_endpoint() noexcept {
  recalled_.clear();
  abandoned_.clear();
  for (auto& [id, region] : live_) {
    // A peer that had mapped the pages then tries a message, and so learns that we have gone.
    if (region.pages) region.pages->retire();
    region.nics.clear();
    region.holders.clear();
  }
}

region::region(std::unique_ptr<state> made) noexcept : state_{std::move(made)} {}
region::region(region&&) noexcept = default;
region& region::operator=(region&&) noexcept = default;
region::~region() = default;

std::span<std::byte> region::memory() const noexcept {
  return state_ ? state_->memory : std::span<std::byte>{};
}

const memory_key& region::key() const noexcept {
  static constexpr memory_key none;
  return state_ ? state_->key : none;
}

}  // namespace odeon::fabric
