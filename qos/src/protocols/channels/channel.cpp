// A channel's life: its handshakes, its timers and its end.

#include "protocols/channels/channel.hpp"

#include <fmt/format.h>

namespace odeon::qos::detail {
namespace {

std::uint64_t setting(const attributes& settings, const std::string& name) {
  return static_cast<std::uint64_t>(settings.values.at(name));
}

}  // namespace

channel_end::channel_end(channel_identity identity, const component& type, channel_commons& commons)
    : channel_identity{std::move(identity)},
      component_pair{type, settings, commons.options, commons.pool, commons.options.max_message},
      commons_{commons},
      priority_{settings.values.at("priority")},
      time_allowed_{std::chrono::nanoseconds{settings.values.at("deadline")}},
      is_lossy_{is_bare() && !type.repairs_loss},
      sends_{setting(settings, "queue")},
      spent_{setting(settings, "credit")},
      held_{setting(settings, "credit")},
      pace_{setting(settings, "rate")} {
  if (is_lossy_) spent_.expect_losses();
  ++commons_.living;
}

void channel_end::ask(std::uint64_t purpose) {
  commons_.control.send(
      {control_message::kind::open, 0, id, commons_.options.max_message, purpose, settings});
}

void channel_end::accept(const control_message& request) {
  begin(request);
  commons_.control.send(
      {control_message::kind::accept, address(), id, commons_.options.max_message});
  commons_.events.push_back({channel_event::kind::accepted, id, request.purpose});
}

void channel_end::begin(const control_message& greeting) noexcept {
  set_address(greeting.from);
  peers_max_message_ = greeting.amount;
  stage_ = stage::open;
}

void channel_end::hear(const control_message& heard) {
  using kind = control_message::kind;
  if ((heard.what == kind::accept || heard.what == kind::refuse) == is_open())
    reject("a control message is out of turn");
  if (heard.what == kind::accept) {
    begin(heard);
    commons_.events.push_back({channel_event::kind::opened, id});
  } else if (heard.what == kind::refuse) {
    abort(errc::refused, "the peer refuses the channel: " + heard.reason);
  } else if (heard.what == kind::credit) {
    spent_.hear_returned(heard.amount);
  } else if (heard.what == kind::tally) {
    held_.hear_tally(heard.amount);
  } else {
    if (std::exchange(has_heard_close_, true)) reject("a channel is closed twice");
    is_closing_ = true;
    if (has_said_close_) end({});
  }
}

void channel_end::advance(time_point now) {
  using kind = control_message::kind;
  while (sends_.due() <= now)
    withdraw(sends_.most_pressed(), errc::timed_out, "its deadline has passed");
  if (!is_open()) return;
  start_sends(now);
  control_line& control = commons_.control;
  if (!control.is_congested()) {
    if (held_.is_ready(now)) control.send({kind::credit, address(), 0, held_.give_back()});
    if (owes_tally()) control.send({kind::tally, address(), 0, spent_.tally()});
  }
  if (!owes_close()) return;
  control.send({kind::close, address()});
  has_said_close_ = true;
  if (has_heard_close_) end({});
}

bool channel_end::owes_tally() const noexcept {
  return spent_.needs_tally() && sends_.has_waiting() && sending().is_idle();
}

bool channel_end::owes_close() const noexcept {
  return is_closing_ && !has_said_close_ && sends_.count() == 0 && sending().is_idle();
}

time_point channel_end::due(bool may_write) const noexcept {
  if (!is_open()) return sends_.due();
  if (owes_close()) return at_once;
  time_point next = sends_.due();
  if (may_start()) next = std::min(next, pace_.due());
  if (!commons_.control.is_congested()) next = std::min(next, owes_tally() ? at_once : held_.due());
  return may_write ? std::min({next, answer_due(), data_due()}) : next;
}

bool channel_end::is_at_rest() const noexcept {
  if (has_ended()) return true;
  if (!is_open() || held_.due() != never) return false;
  if (sending().awaits_handlers()) return due(false) == never && answer_due() == never;
  return sending().is_idle() && due(true) == never;
}

bool channel_end::is_idle() const noexcept {
  return has_ended() || (sends_.count() == 0 && !is_closing_ && is_at_rest());
}

void channel_end::abort(errc code, std::string_view why) {
  if (has_ended()) return;
  if (!is_open()) {
    commons_.events.push_back(
        {.what = channel_event::kind::opened, .channel = id, .status = failure(code, "open", why)});
  }
  while (sends_.count() != 0) withdraw(sends_.oldest(), code, why);
  end(failure(code, "close", why));
}

void channel_end::end(result<> outcome) {
  counted_.sender = sending().statistics();
  free_halves();
  stage_ = stage::ended;
  is_closing_ = true;
  --commons_.living;
  commons_.events.push_back(
      {.what = channel_event::kind::closed, .channel = id, .status = std::move(outcome)});
}

channel_statistics channel_end::statistics() const noexcept {
  channel_statistics all = counted_;
  all.unfinished = sends_.count();
  all.unfinished_bytes = sends_.bytes();
  all.held_bytes = held_.held();
  if (!has_ended()) all.sender = sending().statistics();
  return all;
}

error channel_end::failure(errc code, std::string_view operation, std::string_view why) const {
  return {code, fmt::format("{} channel {} to {}: {}", operation, id, commons_.options.peer, why)};
}

}  // namespace odeon::qos::detail
