#pragma once

#include <caf/resumable.hpp>
#include <caf/scheduled_actor.hpp>
#include <utility>

#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/personas/persona.hpp"

namespace odeon::detail {

/// A job in the workers' queues: an actor that has mail, or a `task_job`. The queue that holds it
/// owns one reference.
using runnable = caf::resumable;

/// Null for a `task_job`.
inline caf::scheduled_actor* actor_of(runnable& job) noexcept {
  return job.subtype() == runnable::scheduled_actor ? static_cast<caf::scheduled_actor*>(&job)
                                                    : nullptr;
}

/// Gives up the queue's reference.
inline void release(runnable* job) noexcept {
  caf::intrusive_ptr_release(job);
}

/// A callback in the workers' queues. It is stolen like an actor, and runs once, with its thread's
/// default persona as its executor. It must not throw.
class task_job final : public caf::resumable, public recycled {
 public:
  explicit task_job(callback work) noexcept : work_{std::move(work)} {}

  void run() {
    context& thread = this_context();
    // A thread that is no worker has just taken one of the `task_executors`.
    persona_core& executor =
        thread.worker_index >= 0 ? thread.default_persona().core() : *thread.held.back();
    const callback_scope inside{thread, &executor};
    // Its next turn sends what the task has staged.
    executor.wake();
    work_();
  }

  resume_result resume(caf::execution_unit*, std::size_t) override {
    run();
    return done;
  }

  // Only its queue refers to it.
  void intrusive_ptr_add_ref_impl() override {}
  void intrusive_ptr_release_impl() override { delete this; }

 private:
  callback work_;
};

}  // namespace odeon::detail
