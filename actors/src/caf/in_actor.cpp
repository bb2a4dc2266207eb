#include "odeon/actors/in_actor.hpp"

#include <fmt/format.h>

#include <memory>

#include "caf/actor_failures.hpp"
#include "caf/actor_host.hpp"
#include "caf/boxed_callback.hpp"

namespace odeon {
namespace detail {
namespace {

actor_inlet new_inlet(caf::scheduled_actor& self) {
  return {self.ctrl(), self.new_request_id(caf::message_priority::normal).response_id()};
}

/// CAF keeps an actor alive for as long as it has such a handler, so one that is quitting gets
/// none.
template <class Handler>
void expect_callback(caf::scheduled_actor& self, const actor_inlet& inlet, Handler handler) {
  if (!self.getf(caf::abstract_actor::is_shutting_down_flag))
    self.add_multiplexed_response_handler(inlet.id, caf::behavior{std::move(handler)});
}

/// The executor of a task that runs inside an actor. Each callback is a message through one inlet.
class actor_executor final : public executor {
 public:
  explicit actor_executor(caf::scheduled_actor& self)
      : executor{actor_host::of(self.home_system()).runner(),
                 fmt::format("a task in actor {}", self.id()), false},
        self_{self},
        host_{actor_host::of(self.home_system())},
        inlet_{new_inlet(self)} {}

  void post(callback&& work) override {
    std::unique_lock guard{inlet_lock_};
    const actor_inlet inlet = inlet_;
    guard.unlock();
    if (inlet.actor) inlet.post(std::move(work));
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
          executor_->host_.phase() == job_phase::dismissing)
        executor_->report_unhandled(
            {errc::timed_out, "the job has ended, and would drop " + executor_->name()});
      executor_->abandon({});
      caf::strong_actor_ptr released;
      const std::lock_guard guard{executor_->inlet_lock_};
      released.swap(executor_->inlet_.actor);
    }

    actor_executor* operator->() const noexcept { return executor_.get(); }

   private:
    retained<actor_executor> executor_;
    bool has_requester_;
  };

  /// Runs `work` and what it makes ready, then waits for the next callback if a task is left.
  void serve(callback& work, const std::shared_ptr<lease>& held) {
    // A closing rank has freed what its other tasks lent, such as the buffer of a file's read.
    if (host_.runner().is_stopping()) return;
    {
      const callback_scope inside{this_context(), this};
      work();
      run_ready(~std::size_t{0});
    }
    if (has_tasks())
      expect_callback(self_, inlet_,
                      [held](boxed_callback& next) { (*held)->serve(*next.work, held); });
  }

 private:
  caf::scheduled_actor& self_;
  const actor_host& host_;
  spin_lock inlet_lock_;
  actor_inlet inlet_;
};

}  // namespace

void actor_inlet::post(callback&& work) const {
  actor->get()->eq_impl(id, nullptr, nullptr,
                        boxed_callback{std::make_shared<callback>(std::move(work))});
}

actor_inlet actor_place::open() const {
  actor_inlet inlet = new_inlet(*self);
  expect_callback(*self, inlet, [](boxed_callback& arrived) { (*arrived.work)(); });
  return inlet;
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
  return detail::actor_host::of(self->home_system()).face();
}

}  // namespace odeon
