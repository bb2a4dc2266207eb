// The way of a channel's messages, between its user and its component.

#include <fmt/format.h>

#include "protocols/channels/channel.hpp"

namespace odeon::qos::detail {

result<> channel_end::send(std::uint64_t token, std::uint64_t label, fabric::buffer&& payload,
                           time_point now, time_point deadline) {
  if (is_closing_) [[unlikely]]
    return failure(errc::shutdown, "send on", has_ended() ? "it is closed" : "it is closing");
  if (payload.size() > peers_max_message_) [[unlikely]]
    return failure(errc::too_large, "send on", excess(payload.size()));
  if (!sends_.has_room(payload.size())) [[unlikely]] {
    ++counted_.overloaded;
    return failure(errc::overloaded, "send on",
                   fmt::format("its queue of {} bytes is full", settings.values.at("queue")));
  }
  if (time_allowed_ != duration::zero()) deadline = std::min(deadline, now + time_allowed_);
  sends_.push(token, label, std::move(payload), deadline);
  return {};
}

bool channel_end::cancel(std::uint64_t token) {
  const std::optional<std::uint64_t> found = sends_.find(token);
  if (found) withdraw(*found, errc::cancelled, "it was cancelled");
  return found.has_value();
}

bool channel_end::may_start() const noexcept {
  return sends_.has_waiting() && spent_.is_left() &&
         sending().has_room(sends_.next().payload.size());
}

void channel_end::start_sends(time_point now) {
  while (pace_.due() <= now && may_start()) {
    const message next = sends_.next();
    // It was queued before the peer named its limit.
    if (next.payload.size() > peers_max_message_) [[unlikely]] {
      withdraw(next.id, errc::too_large, excess(next.payload.size()));
      continue;
    }
    spent_.spend(next.payload.size());
    pace_.start(next.payload.size(), now);
    sends_.start();
    sending().take(next);
  }
}

bool channel_end::write(wire_writer& frame, time_point now) {
  const std::size_t before = frame.size();
  while (data_due() <= now && write_data(frame, now)) start_sends(now);
  return frame.size() != before;
}

void channel_end::completed(std::uint64_t send) {
  check(sends_.has_started(send) && sends_.is_unfinished(send), "a sender reports a message once");
  ++counted_.sent;
  counted_.sent_bytes += sends_[send].size;
  commons_.events.push_back({channel_event::kind::sent, id, 0, sends_[send].token});
  sends_.finish(send);
}

void channel_end::failed(std::uint64_t send, const error& cause) {
  check(sends_.has_started(send) && sends_.is_unfinished(send), "a sender reports a message once");
  spent_.expect_losses();
  report_failure(send, cause.code(), cause.what());
}

void channel_end::withdraw(std::uint64_t send, errc code, std::string_view why) {
  if (!sends_.has_started(send))
    return report_failure(send, code, fmt::format("{}; it never left", why));
  sending().abandon(send);
  spent_.expect_losses();
  report_failure(send, code, fmt::format("{}; delivery is unknown", why));
}

void channel_end::report_failure(std::uint64_t send, errc code, std::string_view why) {
  ++counted_.failed;
  commons_.events.push_back(
      {channel_event::kind::sent, id, 0, sends_[send].token, {}, failure(code, "send on", why)});
  sends_.finish(send);
}

void channel_end::deliver(std::uint64_t label, fabric::buffer&& payload, std::uint64_t receipt) {
  if (!held_.hold(payload.size())) [[unlikely]] {
    if (is_lossy_) return;
    reject("a message has no credit");
  }
  ++counted_.received;
  counted_.received_bytes += payload.size();
  commons_.events.push_back({channel_event::kind::message, id, label, receipt, std::move(payload)});
}

void channel_end::handled(std::uint64_t receipt, bool was_delivered) {
  if (receipt != 0 && is_open()) receiving().handled(receipt, was_delivered);
}

std::string channel_end::excess(std::size_t size) const {
  return fmt::format("{} bytes are above the peer's limit of {}", size, peers_max_message_);
}

}  // namespace odeon::qos::detail
