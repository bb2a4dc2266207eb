#pragma once

// Extends CAF's internals: a resumable that is no actor.

#include <caf/resumable.hpp>
#include <utility>

#include "odeon/personas/detail/persona_core.hpp"
#include "odeon/personas/persona.hpp"

namespace odeon::detail {

/// A callback in the workers' queues. It is stolen like an actor, and runs once, with its thread's
/// default persona as its executor. It must not throw.
class task_job final : public caf::resumable, public recycled {
 public:
  explicit task_job(callback work) noexcept : work_{std::move(work)} {}

  resume_result resume(caf::execution_unit*, std::size_t) override {
    context& thread = this_context();
    // A thread that is no worker has just taken one of the `task_executors`.
    persona_core& executor =
        thread.worker_index >= 0 ? thread.default_persona().core() : *thread.held.back();
    const callback_scope inside{thread, &executor};
    // Its next turn sends what the task has staged.
    executor.wake();
    work_();
    return done;
  }

  // Only its queue refers to it.
  void intrusive_ptr_add_ref_impl() override {}
  void intrusive_ptr_release_impl() override { delete this; }

 private:
  callback work_;
};

}  // namespace odeon::detail
