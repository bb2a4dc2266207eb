#include "odeon/personas/detail/home.hpp"

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

void home::abandon(callback clean_up) noexcept {
  const retained<home> alive{this};
  const std::lock_guard guard{abandon_lock_};
  const callback_scope inside{this_context(), this};
  const bool is_nested = std::exchange(is_abandoning_, true);
  if (clean_up) clean_up();
  // Ending one task may end the next, and a chain of them may be deeper than the stack.
  if (is_nested) return;
  while (!tasks_.empty() || !ready_.empty()) (tasks_.empty() ? ready_ : tasks_).pop().abandon();
  is_abandoning_ = false;
}

void home::destroy() noexcept {
  delete this;
}

void throw_homeless() {
  throw error{errc::misuse,
              "an actor holds no futures: pass odeon::on(self, fn), or use odeon::respond"};
}

}  // namespace odeon::detail
