#include "odeon/personas/detail/guard.hpp"

#include <fmt/core.h>

namespace odeon::detail {

bool guard_base::arm(const options& given) {
  std::stop_token token = given.stop.token();
  const time_point now = about_.engine->now();
  const time_point due = given.deadline.from(now);
  if (token.stop_requested() || due <= now) {
    end_early(token.stop_requested() ? errc::cancelled : errc::timed_out);
    return false;
  }
  self_ = shared_from_this();
  // In this order, since a stop cancels the alarm.
  if (due != time_point::max())
    alarm_ = about_.engine->set_alarm(due, [guard = self_] { guard->end_early(errc::timed_out); });
  stop_.emplace(std::move(token), on_stop{self_});
  return true;
}

bool guard_base::win() noexcept {
  winner before = winner::nobody;
  if (!winner_.compare_exchange_strong(before, winner::operation))
    return before == winner::operation;
  if (alarm_) about_.engine->cancel_alarm(*alarm_);
  return true;
}

void guard_base::on_stop::operator()() const noexcept {
  if (const std::shared_ptr<guard_base> alive = guard.lock()) alive->end_early(errc::cancelled);
}

void guard_base::end_early(errc code) noexcept {
  winner before = winner::nobody;
  if (!winner_.compare_exchange_strong(before, winner::other)) return;
  if (code == errc::cancelled && alarm_) about_.engine->cancel_alarm(*alarm_);
  fail({code, fmt::format("{}{}: {}", about_.name,
                          about_.rank >= 0 ? fmt::format(" to rank {}", about_.rank) : "",
                          code == errc::cancelled ? "it was cancelled" : "its deadline passed")});
}

}  // namespace odeon::detail
