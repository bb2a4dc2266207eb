#pragma once

#include <caf/actor_system.hpp>
#include <caf/default_attachable.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>

#include "odeon/actors/detail/caf/actor_state.hpp"

namespace odeon::detail {

/// An actor with no mailbox, which takes each message on the thread that sends it. It can be
/// monitored and linked to. Any thread may call it.
class inline_actor : public caf::monitorable_actor {
 public:
  /// Makes one that has that id, as if it lived on that node. `Actor` takes a `caf::actor_config&`
  /// before the arguments.
  template <class Actor, class... Args>
  static caf::strong_actor_ptr make_as(caf::actor_id id, const caf::node_id& node,
                                       caf::actor_system& system, Args&&... args) {
    caf::actor_config config;
    return caf::make_actor<Actor, caf::strong_actor_ptr>(id, node, &system, config,
                                                         std::forward<Args>(args)...);
  }
  template <class Actor, class... Args>
  static caf::strong_actor_ptr make(caf::actor_system& system, Args&&... args) {
    return make_as<Actor>(system.next_actor_id(), system.node(), system,
                          std::forward<Args>(args)...);
  }

  /// It may move from the message, and keeps no reference to it.
  virtual void on_message(caf::mailbox_element& message) = 0;

  /// Tells its monitors and links.
  void end(caf::error reason) { cleanup(std::move(reason), nullptr); }
  /// Whether it has a monitor, a link or a hook, whose actor may have ended.
  [[nodiscard]] bool is_observed() {
    return exclusive_critical_section([this] { return attachables_head_ != nullptr; });
  }

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) final {
    on_message(*message);
  }
  using monitorable_actor::enqueue;

  void attach(caf::attachable_ptr observer) final {
    monitorable_actor::attach(std::move(observer));
    on_observer_added();
  }
  std::size_t detach(const caf::attachable::token& observer) final {
    const std::size_t detached = monitorable_actor::detach(observer);
    on_observer_removed();
    return detached;
  }
  bool add_backlink(caf::abstract_actor* other) final { return change_link(*other, true); }
  bool remove_backlink(caf::abstract_actor* other) final { return change_link(*other, false); }

 protected:
  explicit inline_actor(caf::actor_config& config) : monitorable_actor{config} {}

  virtual void on_observer_added() {}
  virtual void on_observer_removed() {}
  /// Another actor links to this one, or unlinks. Returns whether that changes anything.
  virtual bool change_link(caf::abstract_actor& other, bool is_linked) {
    return is_linked ? monitorable_actor::add_backlink(&other)
                     : monitorable_actor::remove_backlink(&other);
  }
  /// Forgets its link to that actor. Returns whether there was one.
  bool drop_link(const caf::actor_addr& other) {
    return detach(caf::default_attachable::observe_token{other, caf::default_attachable::link}) !=
           0;
  }
};

}  // namespace odeon::detail
