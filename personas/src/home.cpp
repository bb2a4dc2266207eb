#include "odeon/personas/detail/home.hpp"

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

void home::abandon(callback clean_up) noexcept {
  const retained<home> alive{this};
  const std::lock_guard guard{abandon_lock_};
  const callback_scope inside{this_context(), this};
  if (clean_up) clean_up();
  while (!tasks_.empty()) tasks_.pop().abandon();
  while (!ready_.empty()) ready_.pop().abandon();
}

void home::destroy() noexcept {
  delete this;
}

void throw_homeless() {
  throw error{errc::misuse,
              "an actor holds no futures: pass odeon::on(self, fn), or use odeon::respond"};
}

}  // namespace odeon::detail
