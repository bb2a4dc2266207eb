#include "services/service_endpoint.hpp"

#include <fmt/format.h>

#include "launch/setting_values.hpp"
#include "odeon/actors/detail/external/external_peers.hpp"
#include "services/heartbeat.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

/// Without the fabric's own number for the peer, which would mean nothing to the reader.
error why_lost(const fabric::completion& event) {
  if (event.status) return {errc::peer_lost, "it has gone"};
  const std::string text = event.status.error().what();
  const std::size_t colon = text.find(": ");
  return {event.status.error().code(), colon == std::string::npos ? text : text.substr(colon + 2)};
}

}  // namespace

session::session(service_endpoint& at, fabric::peer_id line)
    : service_endpoint_{at},
      services_{at.services()},
      line_{line},
      route_{line},
      address_{at.endpoint().origin_of(line)} {
  service_endpoint_.direct(line, *this);
}

void session::set_alarm(duration time, callback work) {
  cancel_alarm();
  alarm_ = services_.later(
      time, [kept = shared_from_this(), work = std::move(work)]() mutable { work(); });
}

void session::cancel_alarm() {
  if (alarm_) services_.host().timers().cancel(*std::exchange(alarm_, std::nullopt));
}

void session::limit_time(duration time, const error& cause) {
  set_alarm(time, [this, cause] { end(cause); });
}

void session::say(fabric::bytes frame) {
  // A connection that has broken is reported by itself.
  static_cast<void>(
      service_endpoint_.endpoint().post(line_, service_endpoint::admission_tag, frame));
}

void session::require_same_user(std::string_view role) const {
  const result<> same = service_endpoint_.endpoint().check_same_user(line_);
  if (same) return;
  if (is_departure(same.error())) throw error{same.error()};
  throw error{errc::refused, fmt::format("with no key_file, the {} must run as the same user: {}",
                                         role, same.error().what())};
}

bool session::upgrade(fabric::bytes endpoint_address) {
  if (endpoint_address.empty()) return false;
  const result<fabric::peer_id> better = service_endpoint_.endpoint().add_peer(endpoint_address);
  if (better && service_endpoint_.direct(*better, *this)) route_ = *better;
  return is_upgraded();
}

void session::open_link(external_terms terms) {
  terms.address = address_;
  terms.endpoint = &service_endpoint_.endpoint();
  terms.route = route_;
  terms.drain_timeout = services_.settings().drain_timeout;
  terms.counts = services_.client_totals();
  terms.warn = [&log = services_.log()](int peer, std::string_view text) {
    log.write(log_level::warning, peer, text);
  };
  terms.fail = [&services = services_](int peer, const error& cause) {
    services.log().write(log_level::warning, peer, cause.what());
    services.fail_at_exit(cause);
  };
  link_ = services_.host().externals().open(std::move(terms), *this);
}

void session::watch_silence(duration timeout) {
  // Silence is counted in looks, so the time in which this end does not poll counts as one.
  constexpr int looks_in_a_timeout = 8;
  next_look_ =
      services_.later(timeout / looks_in_a_timeout, [this, kept = shared_from_this(), timeout] {
        if (service_endpoint_.endpoint().has_heard(line_)) silent_looks_ = 0;
        if (++silent_looks_ <= looks_in_a_timeout) return watch_silence(timeout);
        link_->lose(
            {errc::timed_out,
             fmt::format("it has been silent for failure_timeout ({}): its process is stopped, or "
                         "its host or the network has failed",
                         show_value(timeout))});
      });
}

void session::on_open() {
  if (!has_hung_up_) cancel_alarm();
  on_ready();
}

void session::take(fabric::completion& event) {
  if (event.kind == fabric::event::peer_lost) return on_hang_up(event);
  if (event.kind != fabric::event::message) return;
  silent_looks_ = 0;
  if (event.tag == heartbeat::beat_tag) return;
  // If both ends have said farewell, neither would hang up.
  if (is_over_ && event.tag == message_engine::link_tag &&
      qos::detail::read_farewell(event.data.view()))
    return on_hang_up(event);
  if (is_over_) return;
  const bool is_step = event.tag == service_endpoint::admission_tag;
  if (link_ && !is_step && event.peer == route_) return link_->take(event);
  if (const auto farewell = is_step ? qos::detail::read_farewell(event.data.view()) : std::nullopt)
    return link_ ? link_->lose(*farewell) : on_cut(*farewell, parting::lost);
  if (link_ || !is_step) return end({errc::malformed, "a frame came out of turn"});
  if (const result<> done = attempt<void>([&] { on_step(event.data.view()); }); !done)
    end(done.error());
}

void session::on_hang_up(const fabric::completion& event) {
  // What it sent last may still be on the other way.
  constexpr duration last_words = std::chrono::milliseconds{100};
  const error cause = why_lost(event);
  const bool is_first = !std::exchange(has_hung_up_, true);
  if (is_over_) {
    lingers_for_.reset();
    if (is_first) set_alarm({}, [this] { release(); });
  } else if (!link_) {
    on_cut(cause, parting::lost);
  } else if (event.peer == route_) {
    link_->lose(cause);
  } else if (is_first) {
    set_alarm(last_words, [this, cause] { link_->lose(cause); });
  }
}

void session::end(const error& cause) {
  if (link_) return link_->dismiss(cause);
  if (is_over_) return;
  say(qos::detail::write_farewell(cause));
  on_cut(cause, parting::expelled);
}

void session::on_cut(const error& cause, parting how) {
  // The other end hangs up when it has read the farewell, and so all before it. Until then that may
  // need this end's progress.
  duration linger{};
  if (how != parting::lost && link_ && !has_hung_up_) {
    linger = std::chrono::seconds{1};
    if (how == parting::dismissed && link_->link().credit().outstanding() != 0) {
      linger = std::max(linger, services_.settings().drain_timeout);
      lingers_for_ = link_->link().rank();
    }
  }
  is_over_ = true;
  if (next_look_) services_.host().timers().cancel(*next_look_);
  set_alarm(linger, [this] { stop_lingering(); });
  on_over(cause, how != parting::lost);
}

void session::stop_lingering() {
  if (lingers_for_) {
    const error cause{
        errc::timed_out,
        address_ + " has not taken the last messages within drain_timeout, and they may be lost"};
    services_.log().write(log_level::warning, *std::exchange(lingers_for_, std::nullopt),
                          cause.what());
    on_undelivered(cause);
  }
  cancel_alarm();
  release();
}

void session::release() {
  if (std::exchange(is_released_, true)) return;
  if (is_upgraded()) service_endpoint_.forget(route_);
  service_endpoint_.forget(line_);
  if (!link_) service_endpoint_.let_go(*this);
}

void session::on_end() {
  link_.reset();
  if (is_released_) service_endpoint_.let_go(*this);
}

void session::close(const error& cause) {
  if (const std::shared_ptr<external_peer> open = link_) {
    open->close(cause);
  } else {
    end(cause);
  }
  cancel_alarm();
}

service_endpoint::service_endpoint(rank_services& services,
                                   std::unique_ptr<fabric::endpoint> opened)
    : services_{services}, endpoint_{std::move(opened)} {
  endpoint_->subscribe(admission_tag, arrivals_);
  endpoint_->subscribe(heartbeat::beat_tag, arrivals_);
  for (const fabric::tag each : external_peer::tags) endpoint_->subscribe(each, arrivals_);
  services_.host().net().externals().add_endpoint(*this);
}

service_endpoint::~service_endpoint() {
  services_.host().net().externals().remove_endpoint(*this);
}

bool service_endpoint::poll() {
  const bool moved = endpoint_->progress();
  return take_arrivals() || moved;
}

bool service_endpoint::take_arrivals() {
  const bool has_any = !arrivals_.empty();
  while (std::optional<fabric::completion> event = arrivals_.pop()) {
    if (const auto known = by_peer_.find(event->peer); known != by_peer_.end()) {
      known->second->take(*event);
    } else if (event->kind == fabric::event::accepted && event->tag == admission_tag) {
      on_accepted(event->peer);
    }
  }
  return has_any;
}

bool service_endpoint::direct(fabric::peer_id peer, session& to) {
  return by_peer_.emplace(peer, &to).second;
}

void service_endpoint::forget(fabric::peer_id peer) {
  by_peer_.erase(peer);
  // Nothing of this peer's may be left for the next that gets its number.
  take_arrivals();
  endpoint_->forget(peer);
}

void service_endpoint::keep(std::shared_ptr<session> begun) {
  sessions_.push_back(std::move(begun));
}

void service_endpoint::let_go(const session& ended) {
  std::erase_if(sessions_, [&](const auto& each) { return each.get() == &ended; });
  if (sessions_.empty()) services_.note_empty_endpoint();
}

void service_endpoint::close(const error& cause) {
  for (const std::shared_ptr<session>& each : sessions()) each->close(cause);
}

}  // namespace odeon::detail
