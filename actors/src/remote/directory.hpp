#pragma once

#include <caf/actor_control_block.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/caf_values.hpp"
#include "odeon/actors/detail/codec/slot_map.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "remote/relay_receipts.hpp"
#include "remote/request_log.hpp"

namespace odeon::detail {

/// The actors that this rank has handed to its peers, and its proxies for theirs. Any thread may
/// call it, except where marked.
///
/// Each handle on the wire is one reference, which its sender pins until the receiver gives it
/// back. A handle may pass through third ranks: each pins its own proxy for the next, while
/// messages go straight to the owner. References come back by way of the owner, behind those
/// messages. A proxy gives them back once nothing here refers to it, which a periodic sweep finds.
class directory final : public handle_table {
 public:
  void write(writer& out, caf::actor_control_block* actor, bool alive) override;
  void unwrite(int peer, int rank, std::uint64_t id) override { unpin({rank, id}, peer, 1); }
  caf::strong_actor_ptr read(reader& in) override;

  /// Before any other call. It enters its records in the engine's table of handlers.
  void attach(scheduler& pool);

  /// An actor's request has timed out.
  void forget_request(caf::actor_id requester, caf::message_id id) {
    if (sent_requests_) sent_requests_->forget(requester, id);
  }

  /// This rank's actor with that id, if the peer may name it. Otherwise null.
  caf::strong_actor_ptr exported_to(const peer_link& from, caf::actor_id id);

  /// Fails the requests to that rank, and ends its actors' proxies. What it holds stays pinned,
  /// since it may have passed that on.
  void lose(const peer_link& link);

  /// Frees the proxies that nothing refers to. Returns how many there were.
  std::size_t sweep();

  [[nodiscard]] std::size_t export_count() const;
  /// This rank's own actors among them.
  [[nodiscard]] std::vector<caf::strong_actor_ptr> exported_actors() const;

  /// Lets go of everything, and pins nothing from now on.
  void close();

 private:
  struct name {
    bool operator==(const name&) const = default;
    int rank;
    caf::actor_id id;
  };
  struct name_hash {
    std::size_t operator()(const name& actor) const noexcept {
      // Each rank counts its actors from the same number.
      return actor.id + static_cast<std::size_t>(actor.rank) * 0x9e37'79b9'7f4a'7c15;
    }
  };
  struct pins {
    int holder;
    std::uint64_t count;
  };
  struct exported {
    caf::strong_actor_ptr actor;
    std::vector<pins> holders;
  };
  struct imported {
    caf::strong_actor_ptr proxy;
    int giver;
    std::uint64_t count;
  };

  caf::strong_actor_ptr make_proxy(const name& actor, int flags = 0);
  caf::strong_actor_ptr import(const name& actor, int giver, int flags);
  caf::strong_actor_ptr find_proxy(const name& actor);
  caf::strong_actor_ptr find_export(const peer_link& from, caf::actor_id id);
  void on_message(peer_link& from, const qos::record& record, std::uint64_t cost);
  void on_control(peer_link& from, std::uint32_t kind, caf::actor_id id, reader& in);
  void unpin(const name& actor, int holder, std::uint64_t count);
  void send_unpin(int giver, const name& actor, int holder, std::uint64_t count);
  int read_rank(reader& in) const;
  void plan_sweep(duration delay);

  scheduler* pool_ = nullptr;
  std::optional<relay_receipts> receipts_;
  /// Null unless the job survives losses.
  std::unique_ptr<request_log> sent_requests_;
  /// No actor is released under it: that could run the actor's clean-up, which sends.
  mutable biased_lock lock_;
  slot_map<name, exported, name_hash> exports_;
  slot_map<name, imported, name_hash> imports_;
  std::size_t kept_by_sweep_ = 0;
  time_point next_sweep_ = time_point::max();
  bool closed_ = false;
};

}  // namespace odeon::detail
