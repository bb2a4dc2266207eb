// Extends CAF's internals: response handlers that no request belongs to.

#include "odeon/actors/in_actor.hpp"

#include <fmt/format.h>

#include <caf/allowed_unsafe_message_type.hpp>
#include <memory>

#include "odeon/actors/detail/actor_rank.hpp"
#include "scheduling/actor_failures.hpp"
#include "scheduling/mailbox.hpp"
#include "scheduling/scheduler.hpp"

namespace odeon::detail {
namespace {

/// A callback as a message's element, which CAF wants to be copyable.
struct parcel {
  std::shared_ptr<callback> work;
};

}  // namespace
}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::parcel)

namespace odeon {
namespace detail {
namespace {

actor_door new_door(caf::scheduled_actor& self) {
  return {self.ctrl(), self.new_request_id(caf::message_priority::normal).response_id()};
}

/// CAF keeps an actor alive for as long as it has such a handler, so one that is quitting gets
/// none.
template <class Handler>
void expect_parcel(caf::scheduled_actor& self, const actor_door& door, Handler handler) {
  if (!self.getf(caf::abstract_actor::is_shutting_down_flag))
    self.add_multiplexed_response_handler(door.id, caf::behavior{std::move(handler)});
}

/// The executor of a task that runs inside an actor. Each callback is a message through one door.
class actor_executor final : public executor {
 public:
  explicit actor_executor(caf::scheduled_actor& self)
      : executor{actor_rank::of(self.home_system()).engine(),
                 fmt::format("a task in actor {}", self.id()), false},
        self_{self},
        pool_{actor_rank::of(self.home_system()).pool()},
        door_{new_door(self)} {}

  void post(callback&& work) override {
    std::unique_lock guard{door_lock_};
    const actor_door door = door_;
    guard.unlock();
    if (door.actor) door.post(std::move(work));
  }

  /// Closes the executor when the last handler that holds it is gone: when its tasks have finished,
  /// or when the actor has ended and CAF has dropped its handlers.
  class lease {
   public:
    lease(actor_executor& leased, bool has_requester)
        : executor_{&leased}, has_requester_{has_requester} {}
    lease(const lease&) = delete;
    ~lease() {
      if (executor_->has_tasks() && !has_requester_ &&
          executor_->pool_.phase() == job_phase::dismissing)
        executor_->report_unhandled(
            {errc::timed_out, "the job has ended, and would drop " + executor_->name()});
      executor_->abandon({});
      caf::strong_actor_ptr released;
      const std::lock_guard guard{executor_->door_lock_};
      released.swap(executor_->door_.actor);
    }

    actor_executor* operator->() const noexcept { return executor_.get(); }

   private:
    retained<actor_executor> executor_;
    bool has_requester_;
  };

  /// Runs `work` and what it makes ready, then waits for the next callback if a task is left.
  void serve(callback& work, const std::shared_ptr<lease>& held) {
    // A closing rank has freed what its other tasks lent, such as the buffer of a file's read.
    if (pool_.stopping().load()) return;
    {
      const callback_scope inside{this_context(), this};
      work();
      run_ready(~std::size_t{0});
    }
    if (has_tasks())
      expect_parcel(self_, door_, [held](parcel& next) { (*held)->serve(*next.work, held); });
  }

 private:
  caf::scheduled_actor& self_;
  const scheduler& pool_;
  spin_lock door_lock_;
  actor_door door_;
};

}  // namespace

void actor_door::post(callback&& work) const {
  actor->get()->eq_impl(id, nullptr, nullptr, parcel{std::make_shared<callback>(std::move(work))});
}

actor_door actor_place::open() const {
  actor_door door = new_door(*self);
  expect_parcel(*self, door, [](parcel& arrived) { (*arrived.work)(); });
  return door;
}

void when_room(caf::scheduled_actor& self, caf::abstract_actor* target, callback then) {
  callback notify = [door = actor_place{&self}.open(), then = std::move(then)]() mutable {
    door.post(std::move(then));
  };
  if (dynamic_cast<caf::scheduled_actor*>(target) != nullptr) {
    mark_mailbox(*target, std::move(notify));
  } else if (peer_link* link = target != nullptr
                                   ? actor_rank::of(self.home_system()).link_to(*target)
                                   : nullptr) {
    link->flow.when_room(std::move(notify));
  } else {
    notify();
  }
}

void launch_in_actor(caf::scheduled_actor& self, root_task work) {
  auto* owner = new actor_executor{self};
  const caf::mailbox_element* const message = self.current_mailbox_element();
  const auto held = std::make_shared<actor_executor::lease>(
      *owner, message != nullptr && message->mid.is_request());
  callback first = [&] { work.launch(*owner); };
  owner->serve(first, held);
}

responder::responder(caf::scheduled_actor& self)
    : self_{self}, promise_{self.make_response_promise()} {}

responder::~responder() {
  if (promise_.pending() && !promise_.async()) promise_.deliver(caf::sec::request_receiver_down);
}

void responder::fail(const error& failure) {
  if (promise_.pending() && !promise_.async()) return promise_.deliver(make_error(failure));
  end_for_failure(self_, failure);
}

}  // namespace detail

runtime& runtime_of(caf::abstract_actor* self) {
  return detail::actor_rank::of(self->home_system()).face();
}

}  // namespace odeon
