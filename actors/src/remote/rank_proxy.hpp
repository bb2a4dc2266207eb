#pragma once

#include <caf/actor_addr.hpp>
#include <mutex>
#include <set>

#include "remote/proxy.hpp"

namespace odeon::detail {

class request_log;

/// Stands for an actor on another rank. Any thread may call it.
class rank_proxy final : public proxy {
 public:
  /// `sent` is null unless the job survives losses.
  rank_proxy(caf::actor_config& config, scheduler& pool, request_log* sent, int rank, int flags)
      : proxy{config, pool, rank, flags | actor_flags::rank_proxy}, sent_{sent} {}

  /// Null for any other kind of actor.
  static rank_proxy* from(const caf::abstract_actor& actor) noexcept {
    return cast<rank_proxy>(actor, actor_flags::rank_proxy);
  }

  [[nodiscard]] peer_link& link() const override;
  peer_link& forward(const caf::mailbox_element& message) override { return relay(message, 0); }
  /// As `forward`, for a message from the client with that number.
  peer_link& relay(const caf::mailbox_element& message, int client);

  /// CAF does not detach a monitor that has ended, so the owner would take it for a listener.
  void review_observers();
  /// Notes a change that the remote actor has made to a link. Returns whether it is one.
  bool set_linked(const caf::actor_addr& other, bool linked);
  /// Its rank is lost, so this tells the actors that monitor it or are linked to it.
  void lose(const peer_link& link);

 private:
  /// The owner reports the actor's end for as long as there is an observer here.
  void on_observer_added() override;
  void on_observer_removed() override;
  /// Each end of a link lives with its own actor, so each end sends its own exit message, once.
  bool change_link(caf::abstract_actor& other, bool is_linked) override;
  bool passes_exit(const caf::actor_addr& source) override;
  bool drops_for_loss(const caf::mailbox_element& message, const error& cause) override;
  void fail_post(const error& cause) override;

  void set_watched(bool watched);
  void break_links(const peer_link& link);

  request_log* sent_;
  std::mutex watch_lock_;
  bool watched_ = false;
  std::mutex links_lock_;
  std::set<caf::actor_addr> links_;
};

}  // namespace odeon::detail
