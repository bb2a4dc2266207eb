#pragma once

#include <memory>
#include <vector>

#include "memory/initiator.hpp"
#include "memory/responder.hpp"
#include "messages/assembler.hpp"
#include "messages/guard.hpp"
#include "messages/matcher.hpp"
#include "messages/peer_table.hpp"
#include "messages/sender.hpp"
#include "odeon/fabric/detail/endpoint/endpoint_access.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "transports/sleeper.hpp"
#include "transports/transports.hpp"

namespace odeon::fabric {

/// An endpoint's parts, and the way from its transports to them.
class endpoint::state final : public packet_sink, landing_site {
 public:
  state(std::unique_ptr<sleeper> bed, transport_list opened, std::size_t max_message,
        const endpoint_options& options);

  std::optional<peer_id> introduce(transport& via, endpoint_id id, bytes contact) override;
  peer_id connect(transport& via, endpoint_id id, call direction) override;
  bool foresee(peer_id from, tag label, std::uint64_t size) override;
  bool deliver(peer_id from, const packet& piece) override;
  [[nodiscard]] landing_site* landings() noexcept override { return this; }
  bool deliver_unreliable(peer_id from, tag label, buffer&& message) override;
  void lose(peer_id peer, errc code, std::string_view why) override;
  void transferred(void* token, bool has_succeeded) override;

  [[nodiscard]] bool knows(peer_id peer) noexcept { return !is_closed && peers.contains(peer); }
  /// The matcher would refuse a lost peer's packet, and the assembler one that interrupts a
  /// message.
  [[nodiscard]] bool may_bypass_matcher() const noexcept {
    return rings != nullptr && !matches.has_losses() && parts.is_idle();
  }
  /// Throws for an unknown number.
  transport& transport_of(peer_id peer);
  result<connection_manager*> connections_for(std::string_view operation);

  /// Loses the peer, and tells the transports.
  void drop(peer_id peer, errc code, std::string_view why);
  void forget(peer_id peer);

  result<std::unique_ptr<region::state>> add_region(std::span<std::byte> memory,
                                                    std::unique_ptr<shared_pages::state> pages,
                                                    peer_id only_for = any_peer);
  result<> start(operation& wanted);

  /// As `sender::progress`. It also drops a peer whose backlog has passed the limit.
  bool push_backlogs();

  /// Arms every transport and looks once more. Returns how long it is safe to sleep.
  [[nodiscard]] duration arm();
  void disarm();

  bool is_closed = false;
  /// What the transports talk to: this, or its guard.
  packet_sink* sink = this;
  buffer_pool pool;
  std::unique_ptr<sleeper> driver;
  transport_list transports;
  /// The one among them that shares memory, or null.
  transport* rings = nullptr;
  std::vector<std::byte> address;
  peer_table peers;
  sender out;
  matcher matches{pool};
  assembler parts;
  std::shared_ptr<region_table> regions;
  map_cache maps;
  responder server{*regions, peers, out, pool};
  initiator one_sided{peers, maps, out, pool, *driver, transports.max_payload};
  /// Room for a `wait` with other endpoints.
  std::vector<sleeper*> beds;

 private:
  bool offer(peer_id from, const packet& start) override;
  bool land(peer_id from, tag label, byte_source& source) override;
  /// Loses the peer unless `outcome` is a success, which it returns.
  bool survives(peer_id peer, const result<>& outcome);
  result<> take_one_sided(peer_id from, const packet& piece);
  /// Ends all that is under way with a peer that was not lost yet.
  void fail(peer_id peer, const error& cause);
  void recycle_numbers();

  decltype(endpoint_options::on_shortage) on_shortage_;
  guard guard_{*this, peers, matches};
  /// Forgotten peers whose numbers are not free yet, since the NIC still works for them.
  std::vector<peer_id> retiring_;
};

}  // namespace odeon::fabric
