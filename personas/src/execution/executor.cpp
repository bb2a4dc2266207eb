#include "odeon/personas/detail/execution/executor.hpp"

#include <exception>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

void executor::abandon(callback clean_up) noexcept {
  const retained<executor> alive{this};
  const std::lock_guard guard{abandon_lock_};
  const callback_scope inside{this_context(), this};
  const bool is_nested = std::exchange(is_abandoning_, true);
  if (!std::exchange(is_closed_, true)) references_.fetch_add(private_references_ - while_open);
  if (clean_up) clean_up();
  // Ending one task may end the next, and a chain of them may be deeper than the stack.
  if (is_nested) return;
  while (frame_keepers_ == 0 && (!tasks_.empty() || !ready_.empty()))
    (tasks_.empty() ? ready_ : tasks_).pop().abandon();
  is_abandoning_ = false;
}

std::shared_ptr<void> executor::keep_frames() {
  const std::lock_guard guard{abandon_lock_};
  ++frame_keepers_;
  return {this, [alive = retained<executor>{this}](void*) {
            const std::lock_guard ending{alive->abandon_lock_};
            if (--alive->frame_keepers_ == 0 && alive->is_closed_) alive->abandon({});
          }};
}

void executor::report_unhandled(const error& cause) const noexcept {
  if (const auto open = weak_engine_.lock()) open->report_unhandled(cause);
}

bool is_unwinding() noexcept {
  const executor* const running = current_context != nullptr ? current_context->active : nullptr;
  return std::uncaught_exceptions() != 0 || (running != nullptr && running->is_abandoning());
}

void executor::destroy() noexcept {
  delete this;
}

void throw_no_executor() {
  throw error{errc::misuse,
              "an actor holds no futures: pass odeon::on(self, fn), or use odeon::respond"};
}

}  // namespace odeon::detail
