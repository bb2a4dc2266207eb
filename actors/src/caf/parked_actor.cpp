#include "caf/parked_actor.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/execution_unit.hpp>

#include "caf/actor_turn.hpp"
#include "caf/request_relay.hpp"

namespace odeon::detail {

class parked_actor::body final : public caf::event_based_actor {
 public:
  body(caf::actor_config& config, std::string name, hooks owner, caf::behavior first)
      : event_based_actor{config},
        name_{std::move(name)},
        owner_{std::move(owner)},
        first_{std::move(first)} {}

  [[nodiscard]] const char* name() const override { return name_.c_str(); }

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) override {
    hand_over_request(message->stages);
    // CAF shows no handler a kill.
    if (caf::type_erased_tuple& content = message->content();
        owner_.on_exit && content.match_elements<caf::exit_msg>()) {
      const caf::exit_msg& exit = content.get_as<caf::exit_msg>(0);
      if (exit.reason == caf::exit_reason::kill)
        message =
            caf::make_mailbox_element(message->sender, message->mid, {},
                                      caf::exit_msg{exit.source, caf::exit_reason::user_shutdown});
    }
    event_based_actor::enqueue(std::move(message), &parking_);
  }
  using event_based_actor::enqueue;

  caf::behavior make_behavior() override {
    if (owner_.on_exit)
      set_exit_handler([this](const caf::exit_msg& exit) {
        if (exit.reason) owner_.on_exit();
      });
    if (first_) {
      set_default_handler(caf::drop);
      return std::move(first_);
    }
    set_default_handler([this](scheduled_actor*, caf::message_view&) -> caf::result<caf::message> {
      if (current_message_id().is_async()) owner_.on_early_post();
      return caf::skip();
    });
    // An actor with no behavior would end.
    return {[](caf::atom_constant<caf::atom("odeon-none")>) {}};
  }

 private:
  /// CAF hands a runnable actor to this, in place of the scheduler.
  class parking final : public caf::execution_unit {
   public:
    explicit parking(body& actor) : execution_unit{&actor.home_system()}, actor_{actor} {}

    void exec_later(caf::resumable*) override {
      // The handle takes over the reference that CAF has added for the scheduler.
      actor_.owner_.on_runnable(
          parked_actor{caf::actor_cast<caf::actor>(caf::strong_actor_ptr{actor_.ctrl(), false})});
    }

   private:
    body& actor_;
  };

  std::string name_;
  hooks owner_;
  caf::behavior first_;
  parking parking_{*this};
};

parked_actor::parked_actor(caf::actor_system& system, std::string name, hooks owner,
                           caf::behavior behavior)
    : handle_{system.spawn<body, caf::hidden + caf::lazy_init>(std::move(name), std::move(owner),
                                                               std::move(behavior))} {
  own().activate(system.dummy_execution_unit());
}

parked_actor::body& parked_actor::own() const noexcept {
  return *caf::actor_cast<body*>(handle_);
}

void parked_actor::become(caf::behavior behavior) const {
  own().set_default_handler(caf::print_and_drop);
  watch_failures(own());
  own().become(std::move(behavior));
  // CAF then retries the skipped messages.
  wake(own());
}

bool parked_actor::run_turn() const {
  constexpr int most_messages = 64;
  actor_host& host = actor_host::of(own().home_system());
  request_tracker requests{host.unanswered()};
  caf::mailbox_element* message = nullptr;
  return actor_turn{own(), host, requests, message}.run(
      [handled = 0]() mutable { return ++handled == most_messages; });
}

bool parked_actor::has_one_way_mail() const {
  return detail::has_one_way_mail(own());
}

void parked_actor::end(caf::error reason) const {
  own().quit(std::move(reason));
  own().finalize();
}

namespace {

void post_turn(persona_core& persona, parked_actor actor) {
  persona.post([&persona, actor = std::move(actor)]() mutable {
    if (actor.run_turn()) post_turn(persona, std::move(actor));
  });
}

class parked_persona_actor final : public persona_actor {
 public:
  explicit parked_persona_actor(persona_core& persona)
      : persona_{persona},
        actor_{persona.engine().system(),
               persona.name(),
               {.on_runnable = [kept = retained<persona_core>{&persona}](
                                   parked_actor actor) { post_turn(*kept, std::move(actor)); },
                .on_early_post = [&persona] { persona.awaits_behavior.store(true); }}} {}
  parked_persona_actor(const parked_persona_actor&) = delete;
  parked_persona_actor& operator=(const parked_persona_actor&) = delete;
  ~parked_persona_actor() override { actor_.end(); }

  [[nodiscard]] const caf::actor& handle() const noexcept override { return actor_.handle(); }
  [[nodiscard]] bool has_one_way_mail() const override { return actor_.has_one_way_mail(); }

  void become(caf::behavior behavior) override {
    persona_.post([&persona = persona_, actor = actor_, behavior = std::move(behavior)]() mutable {
      persona.awaits_behavior.store(false);
      actor.become(std::move(behavior));
    });
  }

 private:
  persona_core& persona_;
  parked_actor actor_;
};

}  // namespace

std::unique_ptr<persona_actor> make_persona_actor(persona_core& persona) {
  return std::make_unique<parked_persona_actor>(persona);
}

}  // namespace odeon::detail
