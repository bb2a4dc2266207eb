#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "memory/shared_pages.hpp"
#include "memory/wire.hpp"
#include "messages/sender.hpp"
#include "transports/transports.hpp"

namespace odeon::fabric {

/// An endpoint's regions, and who has a lease on each. Any thread may call it. The regions share
/// it, so it may outlive the endpoint.
class region_table {
 public:
  region_table(const transport_list& transports, sender& out, buffer_pool& pool, bool is_guarded);

  /// `pages` is null for the caller's own memory, which may be `only_for` one peer.
  result<memory_key> add(std::span<std::byte> memory, std::unique_ptr<shared_pages::state> pages,
                         peer_id only_for);
  /// For memory that only the NICs know, and only read. Gives its id.
  result<std::uint64_t> add_source(bytes memory);
  void remove(std::uint64_t id) noexcept;

  /// Returns `use(memory)`, during which the region cannot go.
  template <class Use>
  access_status with(std::uint64_t id, peer_id user, Use use) {
    const std::lock_guard guard{lock_};
    const auto found = live_.find(id);
    if (found == live_.end() || !found->second.is_for(user)) return access_status::unknown_key;
    return use(found->second.memory);
  }

  [[nodiscard]] std::optional<page_view> pages_of(std::uint64_t id);

  /// Sends a grant or a denial to a peer whose NIC is `via`.
  result<> lend(std::uint64_t id, peer_id peer, const nic* via);
  void take_back(std::uint64_t id, peer_id peer);
  void lose(peer_id peer);
  /// Follows `lose`. A later peer with that number inherits nothing.
  void forget(peer_id peer);

  /// Calls `end_transports`, during which no region can go, and forgets the endpoint.
  template <class End>
  void close(End end_transports) {
    const std::lock_guard guard{lock_};
    end_transports();
    forget_endpoint();
  }

 private:
  struct entry {
    [[nodiscard]] bool is_for(peer_id peer) const noexcept {
      return user == any_peer || user == peer;
    }

    std::span<std::byte> memory;
    std::unique_ptr<shared_pages::state> pages;
    std::vector<std::pair<nic*, nic_registration>> nics;
    std::vector<peer_id> holders;
    /// Who may touch it: `any_peer`, one peer, or nobody once that is forgotten.
    std::optional<peer_id> user = any_peer;
    /// A peer was forgotten with a lease on it.
    bool has_lost_holder = false;
  };
  using entry_map = std::unordered_map<std::uint64_t, entry>;

  result<std::uint64_t> choose_id(const shared_pages::state* pages);
  static void withdraw(const entry& ending) noexcept;
  void abandon(const entry& ending);
  entry_map::iterator drop_holder(entry_map::iterator recalled, peer_id peer);
  void forget_endpoint() noexcept;

  endpoint_id owner_;
  pid_t process_ = ::getpid();
  bool has_shm_ = false;
  bool is_guarded_;
  std::vector<nic*> nics_;
  sender& out_;
  buffer_pool& pool_;

  /// Guards what follows. It is taken before the locks of the sender and the transports.
  std::mutex lock_;
  /// Where ids come from in a simulation, which must repeat.
  std::optional<std::uint64_t> id_stream_;
  entry_map live_;
  /// Shared pages that stay with their NICs until every lease is back, so that a transfer that is
  /// under way breaks nothing.
  entry_map recalled_;
  /// A lost peer returns no lease, and its connection may still carry a transfer. These addresses
  /// hold no pages, and are only kept from reuse.
  std::vector<std::shared_ptr<shm::mapping>> abandoned_;
};

class region::state {
 public:
  state(std::shared_ptr<region_table> table, std::span<std::byte> registered) noexcept
      : memory{registered}, table_{std::move(table)} {}
  state(const state&) = delete;
  state& operator=(const state&) = delete;
  ~state() { table_->remove(key.id); }

  std::span<std::byte> memory;
  memory_key key;

 private:
  std::shared_ptr<region_table> table_;
};

}  // namespace odeon::fabric
