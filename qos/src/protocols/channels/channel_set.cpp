#include "odeon/qos/channel_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "protocols/channels/channel.hpp"
#include "protocols/channels/frame_scheduler.hpp"

namespace odeon::qos {
namespace {

constexpr std::size_t smallest_channel_frame = 576;
constexpr std::size_t largest_channel_frame = 0xffff;
constexpr std::size_t most_channels_allowed = std::size_t{1} << 14;
/// An `open` or its answer, and a `close`, for each channel of either end, with room to spare.
constexpr std::size_t most_control_backlog = 8 * most_channels_allowed;

static_assert(smallest_channel_frame >=
              detail::smallest_record_room + detail::channel_record::largest_header);

channel_set_options checked_options(channel_set_options options) {
  const auto is_frame = [](std::size_t size) {
    return size >= smallest_channel_frame && size <= largest_channel_frame;
  };
  if (!is_frame(options.frame_size) ||
      (options.datagram_size != 0 && !is_frame(options.datagram_size)))
    throw error{errc::invalid_argument, "channel_set: a frame is from 576 to 65535 bytes"};
  if (!options.has_stream && options.datagram_size == 0)
    throw error{errc::invalid_argument, "channel_set: it needs a stream or datagrams"};
  if (options.max_channels > most_channels_allowed ||
      options.spare_channels > most_channels_allowed - options.max_channels)
    throw error{errc::invalid_argument, "channel_set: max_channels is at most 16384, with spares"};
  return options;
}

}  // namespace

/// The table of channels, and the way from calls and records to them.
class channel_set::state {
 public:
  state(const registry& known, fabric::buffer_pool& pool, channel_set_options options)
      : types{known}, commons{known, pool, checked_options(std::move(options))} {}

  /// Null, if there is none.
  detail::channel_end* find(channel_id id) noexcept {
    if (latest != nullptr && latest->id == id) [[likely]]
      return latest;
    const auto found = channels.find(id);
    return found != channels.end() ? latest = &found->second : nullptr;
  }

  /// The same, for a call that may give it work.
  detail::channel_end* wake(channel_id id) {
    detail::channel_end* const found = find(id);
    if (found != nullptr) turns.wake(*found);
    return found;
  }

  /// A failure is the bare cause.
  result<detail::channel_end*> add(attributes wanted, std::uint64_t purpose, bool is_peers) {
    result<attributes> settings = types.check(std::move(wanted));
    if (!settings) return settings.error();
    const std::size_t spare = purpose != 0 ? commons.options.spare_channels : 0;
    if (commons.living >= commons.options.max_channels + spare)
      return error{errc::overloaded, fmt::format("the limit of {} channels is reached",
                                                 commons.options.max_channels)};
    const component& type = *types.find(settings->type);
    try {
      if (is_peers && commons.options.admit) commons.options.admit(*settings, purpose).value();
      const channel_id id = ++last_id;
      channels.try_emplace(id, detail::channel_identity{id, std::move(*settings)}, type, commons);
      return wake(id);
    } catch (const error& cause) {
      return cause;
    }
  }

  void read(const detail::channel_record& record, time_point now) {
    if (record.channel == 0) {
      commons.control.read(record, now);
      while (std::optional<detail::control_message> heard = commons.control.take()) hear(*heard);
    } else if (detail::channel_end* const target = addressee(record.channel)) {
      // A bare record that passes its channel's `accept` counts as lost.
      if (target->is_open()) target->read(record, now);
    }
  }

  void hear(detail::control_message& heard) {
    if (heard.what != detail::control_message::kind::open) {
      if (detail::channel_end* const target = addressee(heard.to)) target->hear(heard);
      return;
    }
    if (commons.control.backlog() >= most_control_backlog)
      detail::reject("it opens channels and does not read the answers");
    const auto added = add(std::move(heard.settings), heard.purpose, true);
    if (added) return (*added)->accept(heard);
    commons.control.send({.what = detail::control_message::kind::refuse,
                          .to = heard.from,
                          .reason = added.error().what()});
  }

  /// Null for a channel that has ended, whose records may still be on their way.
  detail::channel_end* addressee(channel_id id) {
    if (id == 0 || id > last_id) detail::reject("a record is for a channel that never was");
    detail::channel_end* const found = wake(id);
    return found != nullptr && !found->has_ended() ? found : nullptr;
  }

  /// Destroys the events that were taken last, and the channels whose end they told.
  void forget_taken() {
    for (const channel_event& each : taken)
      if (each.what == channel_event::kind::closed) ended.push_back(each.channel);
    taken.clear();
    if (ended.empty()) return;
    turns.drop_idle();
    latest = nullptr;
    for (const channel_id id : ended) channels.erase(id);
    ended.clear();
  }

  [[nodiscard]] bool is_quiet() const noexcept {
    return commons.events.empty() &&
           (!status || (commons.control.backlog() == 0 && commons.control.due() == never));
  }

  [[nodiscard]] error failure(errc code, std::string_view operation, std::string_view why) const {
    return {code, fmt::format("{} to {}: {}", operation, commons.options.peer, why)};
  }

  const registry& types;
  detail::channel_commons commons;
  detail::frame_scheduler turns{commons};
  std::map<channel_id, detail::channel_end> channels;
  detail::channel_end* latest = nullptr;
  channel_id last_id = 0;
  std::vector<channel_event> taken;
  std::vector<channel_id> ended;
  /// Failed since `fail_all`.
  result<> status;
};

channel_set::channel_set(const registry& types, fabric::buffer_pool& pool,
                         channel_set_options options)
    : state_{std::make_unique<state>(types, pool, std::move(options))} {}

channel_set::~channel_set() = default;

result<channel_id> channel_set::open(const attributes& wanted, std::uint64_t purpose) {
  const result<detail::channel_end*> added =
      state_->status ? state_->add(wanted, purpose, false) : state_->status.error();
  if (!added) return state_->failure(added.error().code(), "open a channel", added.error().what());
  (*added)->ask(purpose);
  return (*added)->id;
}

result<> channel_set::send(channel_id channel, std::uint64_t token, std::uint64_t label,
                           fabric::buffer&& payload, time_point now, time_point deadline) {
  state& self = *state_;
  detail::channel_end* const found = self.wake(channel);
  if (found != nullptr && self.status) [[likely]]
    return found->send(token, label, std::move(payload), now, deadline);
  const std::string operation = fmt::format("send on channel {}", channel);
  if (!self.status)
    return self.failure(self.status.error().code(), operation, self.status.error().what());
  if (channel != 0 && channel <= self.last_id)
    return self.failure(errc::shutdown, operation, "it is closed");
  return self.failure(errc::invalid_argument, operation, "there is no such channel");
}

bool channel_set::cancel(channel_id channel, std::uint64_t token) {
  detail::channel_end* const found = state_->wake(channel);
  return found != nullptr && found->cancel(token);
}

void channel_set::close(channel_id channel) {
  if (detail::channel_end* const found = state_->wake(channel)) found->close();
}

void channel_set::consumed(channel_id channel, std::size_t size) {
  if (detail::channel_end* const found = state_->wake(channel)) found->consumed(size);
}

void channel_set::handled(channel_id channel, std::uint64_t receipt, bool was_delivered) {
  if (detail::channel_end* const found = state_->wake(channel))
    found->handled(receipt, was_delivered);
}

void channel_set::fail_all(const error& cause) {
  if (!state_->status) return;
  state_->status = cause;
  for (auto& [id, each] : state_->channels) each.abort(cause.code(), cause.what());
}

result<> channel_set::read(fabric::bytes frame, time_point now) {
  if (!state_->status) return {};
  try {
    for (detail::wire_reader in{frame}; !in.empty();)
      state_->read(detail::channel_record::take(in), now);
    return {};
  } catch (const error& cause) {
    fail_all(cause);
    return state_->failure(cause.code(), "the channels", cause.what());
  }
}

written_frame channel_set::write(std::span<std::byte> room, time_point now) {
  const channel_set_options& path = state_->commons.options;
  detail::check(room.size() >= std::max(path.frame_size, path.datagram_size),
                "channel_set::write has room for a frame");
  return state_->status ? state_->turns.write(room, now) : written_frame{};
}

void channel_set::set_stream_full(bool is_full) noexcept {
  state_->turns.set_stream_full(is_full);
}

std::span<channel_event> channel_set::take_events() {
  state_->forget_taken();
  state_->taken.swap(state_->commons.events);
  return state_->taken;
}

time_point channel_set::due() const noexcept {
  if (!state_->commons.events.empty()) return at_once;
  return state_->status ? state_->turns.due() : never;
}

bool channel_set::is_idle() const noexcept {
  return state_->is_quiet() &&
         std::ranges::all_of(state_->turns.active(), &detail::channel_end::is_idle);
}

bool channel_set::is_stalled() const noexcept {
  return state_->is_quiet() && !is_idle() &&
         std::ranges::all_of(state_->turns.active(), &detail::channel_end::is_at_rest);
}

const attributes* channel_set::settings(channel_id channel) const noexcept {
  const auto found = state_->channels.find(channel);
  return found != state_->channels.end() ? &found->second.settings : nullptr;
}

result<channel_statistics> channel_set::statistics(channel_id channel) const {
  const auto found = state_->channels.find(channel);
  if (found != state_->channels.end()) return found->second.statistics();
  return state_->failure(errc::invalid_argument, fmt::format("statistics of channel {}", channel),
                         "there is no such channel");
}

}  // namespace odeon::qos
