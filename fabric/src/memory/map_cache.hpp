#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/region_table.hpp"
#include "messages/peer_table.hpp"

namespace odeon::fabric {

/// The shared pages that an endpoint has mapped, or has failed to. Their addresses stay valid until
/// their owner is forgotten. Any thread may call it.
class map_cache {
 public:
  map_cache(endpoint_id self, peer_table& peers, region_table& own, bool maps_others) noexcept
      : self_{self}, peers_{peers}, own_{own}, maps_others_{maps_others} {}

  /// As `endpoint::mapped`.
  [[nodiscard]] std::span<std::byte> find(peer_id peer, const memory_key& key) noexcept {
    const entry* const known = look_up(key.id);
    if (known == nullptr) [[unlikely]]
      return admit(peer, key);
    return known->memory_for(peer);
  }

  /// From now on that peer's pages count as unmapped, since a killed owner leaves them sealed.
  void lose(peer_id peer);
  /// Follows `lose`, and unmaps them.
  void forget(peer_id peer);

 private:
  /// In the entries of a lost peer. No caller has this number.
  static constexpr peer_id nobody = any_peer - 1;

  /// Written once, `id` last, until its peer is lost.
  struct entry {
    [[nodiscard]] std::span<std::byte> memory_for(peer_id asked) const noexcept {
      // The peer first, since the seal of one that is forgotten is no longer mapped.
      if (asked != peer.load(std::memory_order_relaxed)) return {};
      // A racing end of the region may be missed, and then costs only that access.
      const bool is_live =
          seal->load(std::memory_order_relaxed) == id.load(std::memory_order_relaxed);
      return is_live ? memory : std::span<std::byte>{};
    }

    std::atomic<std::uint64_t> id{0};
    std::atomic<peer_id> peer{nobody};
    const std::atomic<std::uint64_t>* seal = nullptr;
    std::span<std::byte> memory;
  };

  struct held_pages {
    peer_id owner;
    const std::atomic<std::uint64_t>* seal;
    std::shared_ptr<shm::mapping> mapping;
  };

  /// Open addressing, at most half full. Ids are random, so they are their own hash.
  struct table {
    explicit table(std::size_t size) : mask{size - 1}, entries(size) {}

    void insert(std::uint64_t id, peer_id peer, const std::atomic<std::uint64_t>* seal,
                std::span<std::byte> memory) noexcept;

    std::size_t mask;
    std::vector<entry> entries;
  };

  [[nodiscard]] const entry* look_up(std::uint64_t id) const noexcept {
    // Partners of both acquires: the releases in `make_room` and `table::insert`.
    const table* const now = current_.load(std::memory_order_acquire);
    if (now == nullptr) return nullptr;
    for (std::size_t at = id >> 1;; ++at) {
      const entry& each = now->entries[at & now->mask];
      const std::uint64_t found = each.id.load(std::memory_order_acquire);
      if (found == 0) return nullptr;
      if (found == id) [[likely]]
        return &each;
    }
  }

  std::span<std::byte> admit(peer_id peer, const memory_key& key) noexcept;
  void make_room();
  /// Lets go of the files of regions that have gone. Each costs a page, and one of the 65,530
  /// mappings that Linux allows a process, whereas blank neighbours merge into one.
  void blank_retired();
  void disown(peer_id peer) noexcept;

  std::atomic<const table*> current_{nullptr};
  endpoint_id self_;
  peer_table& peers_;
  region_table& own_;
  bool maps_others_;
  /// The seal of pages that could not be mapped.
  const std::atomic<std::uint64_t> no_seal_{0};

  /// Guards what follows.
  std::mutex lock_;
  std::size_t count_ = 0;
  std::vector<peer_id> lost_;
  /// The last is current. A reader may still be in any other.
  std::vector<std::unique_ptr<table>> tables_;
  std::vector<held_pages> mappings_;
  std::vector<held_pages> blanked_;
  /// The size of `mappings_` at which `blank_retired` next looks through it.
  std::size_t next_sweep_ = 0;
};

}  // namespace odeon::fabric
