#include "odeon/personas/detail/futures/future_state.hpp"

#include <fmt/format.h>

#include "odeon/personas/detail/execution/idling.hpp"
#include "odeon/personas/future.hpp"

namespace odeon::detail {

void future_base::wait() const {
  if (this_context().called_back)
    throw_misuse(
        "wait() inside a task, callback or actor would block what it waits for: use co_await, "
        "then() or odeon::on");
  check_owner();
  for (idle_polls idle; !is_ready();) idle.pace(executor_->engine().progress());
}

void future_base::discard(const error* failure) const noexcept {
  const std::unique_ptr<const error> cause{failure};
  if (observed_) return;
  executor_->report_unhandled(
      {cause->code(), fmt::format("a future failed, and nobody read it: {}", cause->what())});
}

void future_base::throw_foreign() const {
  const executor* user = find_executor();
  throw error{
      errc::misuse,
      fmt::format("a future or promise of '{}' was touched from {}: it stays with the persona "
                  "that made it, and odeon::on sends an outcome to another",
                  executor_->name(),
                  user != nullptr ? fmt::format("'{}'", user->name()) : "no persona")};
}

void throw_misuse(const char* what) {
  throw error{errc::misuse, what};
}

error ended_early() {
  return {errc::shutdown, "the operation was cut short, because its runtime or owner closed"};
}

}  // namespace odeon::detail
