#include "odeon/qos/channel_driver.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace odeon::qos {

channel_driver::channel_driver(std::unique_ptr<fabric::endpoint> opened, handler on_event,
                               driver_options options)
    : on_event_{std::move(on_event)},
      options_{std::move(options)},
      time_{options_.time != nullptr ? *options_.time : real_time_},
      endpoint_{std::move(opened)} {
  if (!endpoint_ || !on_event_)
    throw error{errc::invalid_argument, "channel_driver: it needs an endpoint and a handler"};
  endpoint_->subscribe(options_.tag, inbox_);
}

channel_set& channel_driver::channels(fabric::peer_id peer) {
  if (const auto known = sets_.find(peer); known != sets_.end()) return known->second;
  const fabric::peer_path path = endpoint_->path_to(peer);
  channel_set_options chosen = options_.channels;
  chosen.peer = fmt::format("peer {}", peer);
  chosen.has_stream = path.is_reliable;
  chosen.datagram_size = path.datagram_size;
  channel_set& made =
      sets_.try_emplace(peer, options_.types, endpoint_->buffers(), chosen).first->second;
  room_.resize(std::max({room_.size(), chosen.frame_size, chosen.datagram_size}));
  return made;
}

void channel_driver::forget(fabric::peer_id peer) {
  // Nothing of this peer's may be left for the next that gets its number.
  while (std::optional<fabric::completion> arrived = inbox_.pop()) take(*arrived);
  if (const auto known = sets_.find(peer); known != sets_.end()) {
    known->second.fail_all({errc::peer_lost, "it was forgotten"});
    report(peer, known->second);
    sets_.erase(known);
  }
  endpoint_->forget(peer);
}

bool channel_driver::progress() {
  bool moved = endpoint_->progress();
  while (std::optional<fabric::completion> arrived = inbox_.pop()) {
    take(*arrived);
    moved = true;
  }
  // Handlers go first, so that their answers take the acknowledgements with them.
  for (auto& [peer, set] : sets_) {
    moved |= report(peer, set);
    moved |= transmit(peer, set);
    moved |= report(peer, set);
  }
  return moved;
}

void channel_driver::take(fabric::completion& arrived) {
  channel_set& set = channels(arrived.peer);
  if (!arrived.status) return set.fail_all(arrived.status.error());
  if (const result<> read = set.read(arrived.data.view(), now()); !read)
    endpoint_->drop(arrived.peer, read.error().what());
}

bool channel_driver::report(fabric::peer_id peer, channel_set& set) {
  const std::span<channel_event> events = set.take_events();
  for (channel_event& each : events) {
    const std::size_t size = each.payload.size();
    on_event_(peer, each);
    if (each.what != channel_event::kind::message) continue;
    each.payload = {};
    set.consumed(each.channel, size);
    if (each.token != 0) set.handled(each.channel, each.token);
  }
  return !events.empty();
}

bool channel_driver::transmit(fabric::peer_id peer, channel_set& set) {
  for (bool moved = false;; moved = true) {
    set.set_stream_full(endpoint_->has_backlog(peer));
    if (set.is_idle()) return moved;
    const written_frame written = set.write(room_, now());
    if (written.size == 0) return moved;
    const fabric::bytes frame = fabric::bytes{room_}.first(written.size);
    const result<> posted = written.is_bare ? endpoint_->post_loose(peer, options_.tag, frame)
                                            : endpoint_->post(peer, options_.tag, frame);
    if (!posted) set.fail_all(posted.error());
  }
}

time_point channel_driver::due() const noexcept {
  time_point next = inbox_.empty() ? never : at_once;
  for (const auto& [peer, set] : sets_) next = std::min(next, set.due());
  return next;
}

void channel_driver::wait(duration timeout) {
  const time_point next = due();
  const time_point present = now();
  if (next > present) endpoint_->wait(next == never ? timeout : std::min(timeout, next - present));
}

bool channel_driver::is_flushed() const noexcept {
  return std::ranges::all_of(sets_, [](const auto& each) { return each.second.is_idle(); }) &&
         endpoint_->is_flushed();
}

void channel_driver::close() {
  endpoint_->close();
  inbox_.consume([](const fabric::completion& /*unread*/) {});
  for (auto& [peer, set] : sets_) set.fail_all({errc::shutdown, "the driver closed"});
  for (auto& [peer, set] : sets_) report(peer, set);
}

}  // namespace odeon::qos
