#pragma once

#include <caf/mailbox_element.hpp>
#include <cstddef>
#include <string>
#include <typeinfo>

#include "odeon/actors/detail/caf/actor_state.hpp"
#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

/// A second base for an actor that wants to know of its turns. It must also set
/// `actor_flags::watched`.
class watched_actor {
 public:
  /// What an error calls it, such as "element 3". Any thread.
  [[nodiscard]] virtual std::string role() const = 0;

  /// Nothing else is running the actor.
  virtual void before_turn() = 0;
  /// In its place: it gets no turn until a link has room. It must not send.
  virtual void held_back() = 0;
  /// If it `is_resting`, it had nothing left to do, and another worker may be running it already.
  virtual void after_turn(duration taken, bool is_resting) = 0;

 protected:
  ~watched_actor() = default;
};

/// A CAF actor class that also tells of each message which another actor or a task sends it.
template <class Base>
class mail_watcher : public Base {
 public:
  using Base::Base;
  using Base::enqueue;

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) final {
    const bool is_own = unit == nullptr && (message->sender ? message->sender == this->ctrl()
                                                            : message->mid.is_response());
    if (is_own && message->sender && !takes_delayed_messages()) return;
    Base::enqueue(std::move(message), unit);
    if (!is_own) on_mail();
  }

 private:
  /// On the sender's thread, once the message is in the mailbox.
  virtual void on_mail() = 0;
  /// Whether it still wants those that it has sent to itself. Any thread.
  [[nodiscard]] virtual bool takes_delayed_messages() const noexcept = 0;
};

/// Finds the `watched_actor` base of an actor. It remembers where the last class had it, since a
/// cast across bases compares the names of types.
class watched_cast {
 public:
  template <class Base>
  watched_actor& operator()(Base& actor) {
    char* const start = reinterpret_cast<char*>(&actor);
    if (type_ != &typeid(actor)) {
      offset_ = reinterpret_cast<char*>(&dynamic_cast<watched_actor&>(actor)) - start;
      type_ = &typeid(actor);
    }
    return *reinterpret_cast<watched_actor*>(start + offset_);
  }

 private:
  const std::type_info* type_ = nullptr;
  std::ptrdiff_t offset_ = 0;
};

}  // namespace odeon::detail
