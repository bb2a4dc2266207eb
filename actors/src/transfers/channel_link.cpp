#include "transfers/channel_link.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/actors/detail/external/external_peer.hpp"
#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"
#include "transfers/status_actor.hpp"

namespace odeon::detail {

void channel_core::consumed(std::uint64_t cost) noexcept {
  link->consumed(id, cost);
}

void channel_core::handled(std::uint64_t receipt, bool was_delivered) noexcept {
  link->handled(id, receipt, was_delivered);
}

channel_link::channel_link(channel_router& owner, peer_link& link)
    : owner_{owner}, net_{owner.pool().net()}, link_{link.hold()} {
  qos::channel_set_options options{
      .peer = peer_name(rank()),
      .datagram_size = link.endpoint().path_to(link.route()).datagram_size,
      .spare_channels = 64,
      .max_message = link.max_message(),
      .admit = [this](const qos::attributes& settings, std::uint64_t purpose) {
        return owner_.admit(rank(), settings, purpose);
      }};
  if (link.external() != nullptr) {
    options.max_channels = external_peer::most_channels;
    // One in each direction, for the notes of transfers.
    options.spare_channels = 2;
  }
  frame_ = net_.endpoint().buffers().take(std::max(options.frame_size, options.datagram_size));
  set_.emplace(owner.types(), net_.endpoint().buffers(), options);
}

std::shared_ptr<channel_core> channel_link::add(qos::channel_id id, channel_purpose purpose) {
  auto made = std::make_shared<channel_core>(shared_from_this(), id, purpose, *set_->settings(id));
  const std::weak_ptr<channel_core> weak = made;
  made->actor = make_status_actor(
      owner_.pool().system(),
      [weak] {
        const std::shared_ptr<channel_core> alive = weak.lock();
        return caf::make_message(alive ? alive->link->statistics(*alive)
                                       : qos::channel_statistics{});
      },
      [weak] {
        if (const std::shared_ptr<channel_core> alive = weak.lock())
          alive->link->close(*alive, std::nullopt);
      });
  return channels_.emplace(id, std::move(made)).first->second;
}

std::shared_ptr<channel_core> channel_link::open(const qos::attributes& wanted,
                                                 channel_purpose purpose,
                                                 std::optional<completion<channel>>& done) {
  const guard held{lock_};
  if (!set_) throw error{*ending_};
  const std::shared_lock types{owner_.types_lock()};
  std::shared_ptr<channel_core> made =
      add(set_->open(wanted, static_cast<std::uint64_t>(purpose)).value(), purpose);
  if (done) made->opener_.emplace(std::move(*done));
  made->handshakes_.push_back(net_.transfers().begin());
  ++unfinished_;
  write_frames(net_.time().now());
  return made;
}

bool channel_link::send(const channel_core& channel, std::uint64_t label, fabric::buffer& payload,
                        std::optional<completion<void>> done, caf::strong_actor_ptr keeps) {
  const std::size_t size = payload.size();
  const time_point now = net_.time().now();
  receiver<void>* const racing = done && (*done)->may_end_early() ? done->operator->() : nullptr;
  const transfer_count::epoch epoch = net_.transfers().begin();
  guard held{lock_};
  const std::uint64_t token = sends_.add({std::move(done), std::move(keeps), epoch});
  const result<> taken =
      !set_             ? name_failure("send", rank(), *ending_)
      : channel.ending_ ? name_failure("send", rank(), {errc::shutdown, "the channel is closed"})
                        : set_->send(channel.id, token, label, std::move(payload), now);
  if (!taken) [[unlikely]] {
    std::optional<open_send> refused = sends_.take(token);
    held.unlock();
    if (refused->done) (*refused->done)(result<>{taken});
    net_.transfers().end(epoch);
    return false;
  }
  ++unfinished_;
  if (racing != nullptr)
    racing->on_early_end(
        [self = shared_from_this(), id = channel.id, token] { self->cancel(id, token); });
  batched_bytes_ += size;
  if (batch_.add(batched_bytes_, bursts_, net_.time())) {
    write_frames(now);
    bursts_.sent(now);
  } else {
    plan(now);
  }
  return true;
}

void channel_link::cancel(qos::channel_id channel, std::uint64_t token) {
  const guard held{lock_};
  if (set_ && set_->cancel(channel, token)) plan(net_.time().now());
}

void channel_link::close(channel_core& channel, std::optional<completion<void>> done) {
  guard held{lock_};
  if (channel.ending_) {
    held.unlock();
    if (done) (*done)(result<>{*channel.ending_});
    return;
  }
  if (done) channel.closers_.push_back(std::move(*done));
  if (!set_) return;
  channel.handshakes_.push_back(net_.transfers().begin());
  ++unfinished_;
  set_->close(channel.id);
  write_frames(net_.time().now());
}

void channel_link::consumed(qos::channel_id channel, std::size_t size) noexcept {
  const guard held{lock_};
  if (!set_) return;
  set_->consumed(channel, size);
  plan(set_->due());
}

void channel_link::handled(qos::channel_id channel, std::uint64_t receipt,
                           bool was_delivered) noexcept {
  const guard held{lock_};
  if (!set_) return;
  set_->handled(channel, receipt, was_delivered);
  plan(set_->due());
}

void channel_link::write_frames(time_point now) {
  batch_.clear();
  batched_bytes_ = 0;
  fabric::endpoint& wire = link_->endpoint();
  for (;;) {
    const qos::written_frame next = set_->write({frame_.data(), frame_.size()}, now);
    if (next.size == 0) break;
    // The peer takes frames only from one that has proved itself on the link.
    link_->introduce();
    const fabric::bytes bytes = frame_.view().first(next.size);
    link_->counts.other_bytes_sent += next.size;
    if (recorder* const to = net_.recording()) [[unlikely]]
      mark_channel_frame(*to, activity::send, rank(), bytes,
                         next.is_bare ? 0 : sure_frames_sent_ + 1);
    if (next.is_bare) {
      // One that cannot leave is as one that was lost on its way.
      static_cast<void>(wire.post_loose(link_->route(), bare_frame_tag, bytes));
      continue;
    }
    ++sure_frames_sent_;
    if (wire.try_post(link_->route(), sure_frame_tag, bytes)) continue;
    backlog_ = wire.buffers().copy(bytes);
    backlog_epoch_ = net_.transfers().begin();
    set_->set_stream_full(true);
    plan(now);
  }
  plan(set_->due());
}

void channel_link::plan(time_point due) {
  if (due >= planned_) return;
  // A time in the past would keep the timers that are due behind it from ever firing.
  due = std::max(due, net_.time().now());
  if (due >= planned_) return;
  planned_ = due;
  owner_.pool().timers().add(planned_, timer_use::upkeep,
                             [self = shared_from_this(), due] { self->on_timer(due); });
}

void channel_link::on_timer(time_point due) {
  guard held{lock_};
  if (!set_ || due != planned_) return;  // An earlier timer has replaced this one.
  planned_ = time_point::max();
  // It fails only if the link has broken, which the network hears of by itself.
  if (backlog_epoch_ && !lent_backlog_ &&
      link_->endpoint().send(link_->route(), sure_frame_tag, backlog_.view(), net_.completions(),
                             this))
    lent_backlog_ = shared_from_this();
  serve(held);
}

void channel_link::on_completion(fabric::completion&) noexcept {
  const std::shared_ptr<channel_link> self = std::move(lent_backlog_);
  guard held{lock_};
  const transfer_count::epoch epoch = *std::exchange(backlog_epoch_, std::nullopt);
  backlog_ = {};
  if (set_) {
    set_->set_stream_full(false);
    serve(held);
  }
  net_.transfers().end(epoch);
}

void channel_link::read(fabric::bytes frame, bool is_sure) {
  guard held{lock_};
  if (!set_) return;
  sure_frames_read_ += is_sure ? 1 : 0;
  if (recorder* const to = net_.recording()) [[unlikely]]
    mark_channel_frame(*to, activity::receive, rank(), frame, is_sure ? sure_frames_read_ : 0);
  bursts_.heard();
  count_up(link_->counts.bytes_received, frame.size());
  std::shared_lock types{owner_.types_lock()};
  const result<> understood = set_->read(frame, net_.time().now());
  types.unlock();
  serve(held);
  understood.value();
}

void channel_link::end(const error& cause) {
  guard held{lock_};
  if (!set_) return;
  set_->fail_all(cause);
  serve(held);
  held.lock();
  ending_ = cause;
  set_.reset();
  if (backlog_epoch_ && !lent_backlog_) net_.transfers().end(*backlog_epoch_);
}

void channel_link::serve(guard& held) {
  write_frames(net_.time().now());
  note_events();
  held.unlock();
  // They may throw, for a message that makes no sense.
  const auto forget = [this](void*) { jobs_.clear(); };
  const std::unique_ptr<void, decltype(forget)> until_done{this, forget};
  for (job& each : jobs_) run(each);
}

void channel_link::note_events() {
  using kind = qos::channel_event::kind;
  for (qos::channel_event& event : set_->take_events()) {
    if (event.what == kind::sent) {
      jobs_.push_back({&event, nullptr, sends_.take(event.token)});
      --unfinished_;
      continue;
    }
    const std::shared_ptr<channel_core> channel =
        event.what == kind::accepted ? add(event.channel, static_cast<channel_purpose>(event.label))
                                     : channels_.at(event.channel);
    if (event.what == kind::closed) {
      channel->ending_ = event.status;
      if (const auto last = set_->statistics(event.channel)) channel->last_statistics_ = *last;
      resends_of_closed_ += channel->last_statistics_.sender.resent;
      channels_.erase(event.channel);
    } else if (event.what != kind::message) {
      channel->is_open_ = static_cast<bool>(event.status);
    }
    jobs_.push_back({&event, channel, std::nullopt});
  }
}

void channel_link::run(job& next) {
  qos::channel_event& event = *next.event;
  switch (event.what) {
    case qos::channel_event::kind::sent:
      if (next.send->done) (*next.send->done)(std::move(event.status));
      return net_.transfers().end(next.send->epoch);
    case qos::channel_event::kind::message:
      return owner_.deliver(*link_, std::move(next.channel), event);
    case qos::channel_event::kind::opened:
      return finish_opening(next.channel, event.status);
    case qos::channel_event::kind::closed:
      return finish_closing(*next.channel, event.status);
    case qos::channel_event::kind::accepted:
      return;
  }
}

void channel_link::finish_opening(const std::shared_ptr<channel_core>& channel,
                                  const result<>& status) {
  guard held{lock_};
  const transfer_count::epoch epoch = channel->handshakes_.front();
  channel->handshakes_.erase(channel->handshakes_.begin());
  --unfinished_;
  held.unlock();
  if (std::optional<completion<odeon::channel>>& done = channel->opener_) {
    // Nobody would get its handle.
    if (status && !(*done)->claim()) close(*channel, std::nullopt);
    (*done)(status ? result<odeon::channel>{odeon::channel{channel}} : status.error());
  }
  net_.transfers().end(epoch);
}

void channel_link::finish_closing(channel_core& channel, const result<>& status) {
  guard held{lock_};
  unfinished_ -= channel.handshakes_.size();
  held.unlock();
  end_status_actor(channel.actor, status);
  for (completion<void>& done : std::exchange(channel.closers_, {})) done(result<>{status});
  for (const transfer_count::epoch epoch : channel.handshakes_) net_.transfers().end(epoch);
}

qos::channel_statistics channel_link::statistics(const channel_core& channel) const {
  const guard held{lock_};
  return channel.ending_ || !set_ ? channel.last_statistics_ : set_->statistics(channel.id).value();
}

void channel_link::list_open(std::vector<channel>& all) const {
  const guard held{lock_};
  for (const auto& [id, each] : channels_)
    if (each->is_open_ && each->purpose == channel_purpose::program) all.emplace_back(each);
}

std::uint64_t channel_link::resends() const {
  const guard held{lock_};
  std::uint64_t sum = resends_of_closed_;
  if (!set_) return sum;
  for (const auto& [id, each] : channels_)
    if (const auto now = set_->statistics(id)) sum += now->sender.resent;
  return sum;
}

bool channel_link::is_idle() const {
  const guard held{lock_};
  return unfinished_ == 0;
}

void channel_link::add_traffic(traffic& sum) const {
  const guard held{lock_};
  if (!set_) return;
  sum.charged += sure_frames_sent_;
  sum.arrived += sure_frames_read_;
  if (set_->is_stalled()) {
    sum.stalled += unfinished_;
  } else if (!set_->is_idle()) {
    ++sum.busy_channels;
  }
}

void channel_link::describe_waits(std::vector<std::string>& waits) const {
  const guard held{lock_};
  if (unfinished_ != 0)
    waits.push_back(fmt::format("{} operation on a channel to {}", unfinished_, peer_name(rank())));
}

}  // namespace odeon::detail
