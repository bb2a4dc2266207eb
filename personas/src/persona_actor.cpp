// Extends CAF's internals: an actor with an execution unit of its own.

#include "persona_actor.hpp"
#include "odeon/personas/detail/request_relay.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_execution_unit.hpp>

namespace odeon::detail {
namespace {

class parked_actor final : public caf::event_based_actor {
 public:
  parked_actor(caf::actor_config& config, persona_core* core)
      : event_based_actor{config}, core_{core} {}

  [[nodiscard]] const char* name() const override { return core_->name().c_str(); }

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) override {
    hand_over_request(message->stages);
    event_based_actor::enqueue(std::move(message), &parking_);
  }
  using event_based_actor::enqueue;

  caf::behavior make_behavior() override {
    set_default_handler([this](scheduled_actor*, caf::message_view&) -> caf::result<caf::message> {
      if (current_message_id().is_async()) core_->awaits_behavior.store(true);
      return caf::skip();
    });
    // An actor with no behavior would end.
    return {[](caf::atom_constant<caf::atom("odeon-none")>) {}};
  }

  void adopt(caf::behavior behavior) {
    set_default_handler(caf::print_and_drop);
    core_->engine().watch_failures(*this);
    core_->awaits_behavior.store(false);
    become(std::move(behavior));
    // A response that nobody waits for is dropped, which makes CAF retry the skipped messages.
    enqueue(nullptr, new_request_id(caf::message_priority::normal).response_id(),
            caf::make_message(), nullptr);
  }

 private:
  class parking final : public caf::execution_unit {
   public:
    explicit parking(parked_actor& actor) : execution_unit{&actor.home_system()}, actor_{actor} {}

    /// Takes over the reference that CAF added for the scheduler.
    void exec_later(caf::resumable*) override {
      actor_.core_->post([this, alive = caf::strong_actor_ptr{actor_.ctrl(), false}]() mutable {
        if (actor_.core_->engine().run_turn(actor_)) {
          alive.release();
          exec_later(&actor_);
        }
      });
    }

   private:
    parked_actor& actor_;
  };

  retained<persona_core> core_;
  parking parking_{*this};
};

parked_actor& actor_of(const caf::actor& handle) {
  return *caf::actor_cast<parked_actor*>(handle);
}

}  // namespace

persona_actor::persona_actor(persona_core& core) : core_{core} {
  caf::actor_system& system = core.engine().system();
  handle_ = system.spawn<parked_actor, caf::hidden + caf::lazy_init>(&core);
  actor_of(handle_).activate(system.dummy_execution_unit());
}

persona_actor::~persona_actor() {
  actor_of(handle_).quit(caf::exit_reason::user_shutdown);
  actor_of(handle_).finalize();
}

bool persona_actor::has_one_way_mail() const {
  return core_.engine().has_one_way_mail(actor_of(handle_));
}

void persona_actor::become(caf::behavior behavior) {
  core_.post([handle = handle_, behavior = std::move(behavior)]() mutable {
    actor_of(handle).adopt(std::move(behavior));
  });
}

}  // namespace odeon::detail
