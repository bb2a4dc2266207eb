#include "odeon/personas/detail/futures/guard.hpp"

#include <fmt/format.h>

namespace odeon::detail {

bool guard_base::admit(const options& given) {
  const bool stopped = given.stop.token().stop_requested();
  const time_point now = about_.engine->now();
  due_ = given.deadline.from(now);
  if (stopped || due_ <= now) {
    end_early(stopped ? errc::cancelled : errc::timed_out);
    return false;
  }
  self_ = shared_from_this();
  has_started_ = true;
  return true;
}

void guard_base::arm(const options& given) {
  if (winner_.load() != winner::nobody) return;
  if (due_ != time_point::max()) {
    const alarm_id alarm = about_.engine->set_alarm(
        due_, [guard = shared_from_this()] { guard->end_early(errc::timed_out); });
    alarm_lock_.lock();
    alarm_ = alarm;
    alarm_lock_.unlock();
    if (winner_.load() != winner::nobody) cancel_alarm();
  }
  stop_.emplace(given.stop.token(), on_stop{weak_from_this()});
}

void guard_base::cancel_alarm() noexcept {
  alarm_lock_.lock();
  const std::optional<alarm_id> alarm = std::exchange(alarm_, std::nullopt);
  alarm_lock_.unlock();
  if (alarm) about_.engine->cancel_alarm(*alarm);
}

bool guard_base::win() noexcept {
  winner before = winner::nobody;
  if (!winner_.compare_exchange_strong(before, winner::operation))
    return before == winner::operation;
  cancel_alarm();
  return true;
}

void guard_base::on_stop::operator()() const noexcept {
  if (const std::shared_ptr<guard_base> alive = guard.lock()) alive->end_early(errc::cancelled);
}

void guard_base::end_early(errc code) noexcept {
  winner before = winner::nobody;
  if (!winner_.compare_exchange_strong(before, winner::other)) return;
  cancel_alarm();
  if (after_early_end_) after_early_end_();
  fail({code, fmt::format("{}{}: {}{}", about_.name,
                          about_.rank >= 0 ? " to " + peer_name(about_.rank) : "",
                          code == errc::cancelled ? "it was cancelled" : "its deadline passed",
                          has_started_ ? about_.if_cut_short : "")});
}

}  // namespace odeon::detail
