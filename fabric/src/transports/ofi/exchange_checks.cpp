#include <algorithm>

#include "transports/ofi/exchange.hpp"

namespace odeon::fabric::ofi {
namespace {

/// How late a break can show that happens while the peer is not polling.
constexpr duration max_pause = std::chrono::seconds{1};
/// After this long without an answer, probes take slots, since a failed injection tells nobody.
constexpr duration suspicious_pause = 16 * session::first_pause;
/// One is enough, unless the provider needs its socket shut.
constexpr std::uint8_t most_last_checks = 4;

}  // namespace

void exchange::watch(session& with) {
  if (with.is_watched) return;
  watched_.push_back(&with);
  with.is_watched = true;
  restart_pause(with);
}

void exchange::restart_pause(session& with) {
  with.pause = session::first_pause;
  with.check_at.reset();
  first_check_.reset();
  // The driver may have armed for a longer sleep.
  driver_.nudge();
}

void exchange::set_state(session& with, health state) {
  if (with.state == health::sound || state == health::sound) {
    restart_pause(with);
    watch(with);
  }
  with.state = state;
  if (state == health::sound) with.silence = {};
  recount(with);
}

void exchange::mark_broken(session& with) {
  if (with.has_ended || with.state == health::starved) return;
  with.log.rewind();
  // Only an answer mends it.
  with.is_probe_due = true;
  set_state(with, health::broken);
  if (!with.is_resting()) add_chore(with);
}

time_point exchange::schedule(time_point now) noexcept {
  time_point first = time_point::max();
  for (session* with : watched_) {
    if (!with->check_at) with->check_at = now + with->pause;
    first = std::min(first, *with->check_at);
  }
  first_check_ = first;
  return first;
}

bool exchange::run_checks(std::vector<arrival>& arrivals) {
  const time_point now = real_clock{}.now();
  if (now < (first_check_ ? *first_check_ : schedule(now))) return false;
  const std::size_t before = arrivals.size();
  // By index, since a check may add to the list.
  for (std::size_t i = 0; i < watched_.size();) {
    session& with = *watched_[i];
    if (with.check_at && *with.check_at <= now) {
      with.check_at.reset();
      with.is_watched = with.has_ended ? check_ended(with) : check(with, now, arrivals);
    }
    if (with.is_watched) {
      ++i;
    } else {
      watched_[i] = watched_.back();
      watched_.pop_back();
    }
  }
  schedule(now);
  return arrivals.size() != before;
}

bool exchange::check(session& with, time_point now, std::vector<arrival>& arrivals) {
  if (with.state == health::starved) {
    arrivals.push_back({arrival::kind::starved, &with, {}, nullptr});
    return true;
  }
  if (is_unreachable(with, now)) {
    arrivals.push_back({arrival::kind::unreachable, &with, {}, nullptr});
    return true;
  }
  if (with.state != health::sound) {
    with.silence += with.pause;
    if (with.silence >= patience_) {
      arrivals.push_back({arrival::kind::silent, &with, {}, nullptr});
      return true;
    }
  }
  if (std::exchange(with.has_advanced, false) && with.state == health::sound && !with.has_gap)
    return true;
  if (!with.awaits_answer() && !with.is_behind()) {
    with.log.clear();
    return false;
  }
  // A frame in a slot either fails or gets through, and probes would only queue behind it.
  if (with.slots_in_use == 0) {
    with.is_probe_due = true;
    with.is_request_due |= with.has_gap;
    if (with.state == health::sound && with.pause >= suspicious_pause)
      with.injections = std::max(with.injections, session::most_injections);
  }
  add_chore(with);
  with.pause = std::min(2 * with.pause, max_pause);
  // Whoever reads `silent_endpoints` judges by the number of tries.
  if (!port_.is_tcp())
    with.pause = std::min(with.pause, std::max(reach_timeout_ / 32, session::first_pause));
  // One try starts a connection and a later one uses it, so the patience must hold several.
  if (with.state != health::sound)
    with.pause = std::min(
        {with.pause, std::max(patience_ / 16, session::first_pause), patience_ - with.silence});
  return true;
}

bool exchange::is_unreachable(session& with, time_point now) {
  if (!with.awaits_answer()) with.unanswered = {};
  if (with.unanswered == duration::zero()) {
    with.check.reset();
    with.unanswered_since = now;
    with.unanswered_checks = 0;
  }
  if (!with.awaits_answer() || reach_timeout_ == duration::max()) return false;
  with.unanswered += with.pause;
  ++with.unanswered_checks;
  const duration quiet = reach_timeout_ / 8;
  if (with.unanswered < quiet) return false;
  if (!with.check) with.check = std::make_unique<path_check>();
  path_check& found = *with.check;
  found.path = port_.check_path(with, quiet);
  if (found.path) {
    found.blocked_for = {};
    return false;
  }
  // However long the pauses are, it takes several findings.
  found.blocked_for += std::min(with.pause, 2 * quiet);
  return found.blocked_for >= reach_timeout_ - quiet;
}

std::vector<silent_endpoint> exchange::silent_endpoints() const {
  std::vector<silent_endpoint> all;
  // There the kernel tells a blocked way from a peer that does not poll.
  if (port_.is_tcp()) return all;
  for (const session* each : watched_)
    if (!each->has_ended && each->awaits_answer() && each->unanswered != duration::zero() &&
        each->unanswered_checks >= silent_endpoint::least_tries)
      all.push_back({each->id, each->unanswered_since, each->unanswered_checks});
  return all;
}

bool exchange::check_ended(session& with) {
  // Each slot completes once, and none is posted again before it is sorted.
  while (reap()) {
  }
  const bool is_first = with.last_checks++ == 0;
  if (!port_.works_for(with)) {
    // Half a frame from a peer that has stopped holds a receive. Only a send can show that there is
    // a connection to close.
    if (is_first && with.is_connected && !with.has_left && port_.may_remove(with.address) &&
        send(with, frame_kind::dismissal, {}))
      port_.remove_connection(with.address);
    return false;
  }
  if (is_first && port_.may_remove(with.address)) {
    port_.remove_connection(with.address);
  } else {
    port_.shut_connection(with.address);
  }
  with.pause *= 4;
  return with.last_checks < most_last_checks;
}

void exchange::sweep() {
  std::erase_if(forgotten_, [&](const auto& each) {
    const session& with = each.mapped();
    if (with.is_watched || with.is_chore || with.slots_in_use != 0 || with.transfers != 0)
      return false;
    // Removal is safe while the provider is connecting, and a frame has it start again. If it
    // cannot even start, its own small entry has to stay.
    const frame_header last{id_, with.log.position(), with.received, 0, 0, frame_kind::dismissal};
    if (!with.may_be_rejected ||
        port_.inject(with.address, std::as_bytes(std::span{&last, 1}), {}) != port::outcome::failed)
      port_.remove_address(with.address);
    return true;
  });
}

}  // namespace odeon::fabric::ofi
