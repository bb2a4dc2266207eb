#include "transfers/bulk_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"
#include "transfers/placeholder.hpp"

namespace odeon::detail {

bulk_table::bulk_table(channel_router& router) : router_{router}, net_{router.pool().net()} {
  net_.carrier = this;
}

scheduler& bulk_table::pool() const noexcept {
  return router_.pool();
}

void bulk_table::hand_to_poller(callback work) {
  std::unique_lock guard{lock_};
  if (is_drained_) {
    // The work only finds out that the table has closed.
    guard.unlock();
    return work();
  }
  handed_.push_back({std::move(work), net_.transfers().begin()});
  if (handed_.size() == 1) pool().actor().run([this] { run_handed(); });
}

void bulk_table::run_handed() {
  std::unique_lock guard{lock_};
  std::vector<handed_work> due = std::exchange(handed_, {});
  guard.unlock();
  for (handed_work& each : due) {
    each.work();
    net_.transfers().end(each.epoch);
  }
}

std::optional<error> bulk_table::refusal(const peer_link& link) const {
  return link.is_lost() ? link.refusal() : closed_;
}

bulk_transfer bulk_table::hand_out(const std::shared_ptr<bulk_core>& core) {
  const std::lock_guard guard{lock_};
  if (started_.size() >= next_sweep_) {
    std::erase_if(started_, [](const auto& each) { return each.expired(); });
    next_sweep_ = 2 * started_.size() + 16;
  }
  started_.push_back(core);
  return bulk_transfer{core};
}

bulk_transfer bulk_table::send(int rank, tag label, fabric::bytes data,
                               const bulk_options& options) {
  const link_ref link = net_.to_peer(rank);
  if (options.chunk == 0) throw error{errc::invalid_argument, "a chunk cannot have 0 bytes"};
  return hand_out(
      std::make_shared<bulk_sender>(*this, link, next_id_++, data, options, label.value())
          ->launch_for_program(true));
}

bulk_transfer bulk_table::receive(int rank, tag label, std::span<std::byte> into) {
  return hand_out(std::make_shared<bulk_receiver>(*this, net_.to_peer(rank), into, label.value())
                      ->launch_for_program(false));
}

fabric::buffer bulk_table::carry(peer_link& to, lane which, fabric::buffer&& frame,
                                 attachment_list&& attached) {
  placeholder parts{.which = which, .frame_size = frame.size()};
  for (const attachment& each : attached)
    parts.attached.push_back({each.place, each.container_tag, each.elements.size()});
  const auto kept = std::make_shared<fabric::buffer>(std::move(frame));
  if (parts.is_frame_apart()) {
    attached.push_back({.elements = kept->view(), .owner = kept});
  } else {
    parts.frame = kept->view();
  }
  parts.first_id = next_id_.fetch_add(attached.size());
  fabric::buffer sent = net_.endpoint().buffers().take(sizeof(qos::frame_header));
  writer out{sent, largest_frame(net_.settings().max_message)};
  parts.write(out);
  to.counts.bytes_in_transfer += bytes_in(attached);
  for (std::uint64_t id = parts.first_id; attachment & each : attached)
    hand_to_poller([this, link = to.hold(), id = id++, part = std::move(each),
                    epoch = net_.transfers().begin()]() mutable {
      send_part(link, id, part.elements, std::move(part.owner), epoch);
    });
  return sent;
}

void bulk_table::send_part(const link_ref& link, std::uint64_t id, fabric::bytes data,
                           std::shared_ptr<void> owner, transfer_count::epoch epoch) {
  if (refusal(*link)) return net_.transfers().end(epoch);
  const auto sender = std::make_shared<bulk_sender>(*this, link, id, data, epoch);
  add_sender(id, sender);
  sender->launch_for_frame(
      [this, link, size = data.size(), owner = std::move(owner)](const result<>& status) {
        link->counts.bytes_in_transfer -= size;
        // The link's later frames wait for this one, so the link cannot go on.
        if (!status && status.error().code() != errc::shutdown) net_.lose(*link, status.error());
      });
}

offer_table& bulk_table::offers_from(peer_link& link) {
  return offers_.try_emplace(link.rank(), link).first->second;
}

void bulk_table::forget_receiver(const bulk_receiver& ended) {
  if (const auto found = offers_.find(ended.link().rank()); found != offers_.end())
    found->second.forget(ended);
}

void bulk_table::tell(peer_link& link, const bulk_note& note,
                      std::optional<completion<void>> acknowledged) {
  if (refusal(link)) return;
  const result<> told = attempt<void>([&] {
    std::shared_ptr<channel_core>& channel = channels_[link.rank()];
    std::optional<completion<odeon::channel>> nobody;
    if (!channel)
      channel = router_.to(link)->open(qos::ack{.priority = 7}, channel_purpose::bulk, nobody);
    fabric::buffer body = net_.endpoint().buffers().take(0);
    writer out{body, net_.settings().max_message};
    note.write(out);
    if (!channel->link->send(*channel, static_cast<std::uint64_t>(note.what), body,
                             std::move(acknowledged)))
      throw error{errc::refused, "the channel for its transfers takes nothing more"};
  });
  if (!told) net_.lose(link, told.error());
}

void bulk_table::hold(peer_link& from, lane which, fabric::buffer&& frame) {
  std::shared_ptr<held_frames>& held = held_[from.rank()];
  if (!held) held = std::make_shared<held_frames>(*this, from);
  held->add(which, std::move(frame));
}

void bulk_table::on_note(peer_link& from, std::uint64_t label, fabric::bytes body) {
  // The answer to a placeholder may be here before the scheduler's actor has made its sender. And a
  // receive that was cancelled before an offer came must not take it.
  run_handed();
  const bulk_note note = bulk_note::read(label, body);
  if (note.what != bulk_note::kind::accept && note.what != bulk_note::kind::turn_down)
    return offers_from(from).on_note(note);
  // One that has failed here is in no table.
  const auto found = senders_.find(note.id);
  if (found == senders_.end()) return;
  if (&found->second->link() != &from) reader::reject("a note names another rank's transfer");
  found->second->pass(note);
}

bool bulk_table::is_idle(const peer_link& link) const {
  const auto is_moving = [&](const auto& each) {
    return &each.second->link() == &link && each.second->is_accepted();
  };
  const auto found = offers_.find(link.rank());
  return link.counts.bytes_in_transfer.load() == 0 && std::ranges::none_of(senders_, is_moving) &&
         (found == offers_.end() || found->second.is_idle());
}

void bulk_table::lose(const peer_link& link) {
  for (const auto& [id, each] : senders_)
    if (&each->link() == &link) each->send(transfer_break{link.refusal()});
  if (const auto ended = offers_.extract(link.rank())) ended.mapped().break_all(link.refusal());
  held_.erase(link.rank());
  channels_.erase(link.rank());
}

void bulk_table::close(const error& cause) {
  closed_ = cause;
  for (const auto& [id, each] : senders_) each->send(transfer_break{cause});
  for (const auto& [rank, each] : offers_) each.break_all(cause);
  for (bool is_drained = false; !is_drained;) {
    run_handed();
    const std::lock_guard guard{lock_};
    is_drained = is_drained_ = handed_.empty();
  }
  held_.clear();
  channels_.clear();
}

void bulk_table::describe_waits(std::vector<std::string>& waits, bool only_sends) const {
  std::map<std::string, std::size_t> counts;
  std::unique_lock guard{lock_};
  const std::vector<std::weak_ptr<bulk_core>> started = started_;
  guard.unlock();
  for (const std::weak_ptr<bulk_core>& each : started)
    if (const auto core = each.lock(); core && !core->has_ended() && (core->sends() || !only_sends))
      ++counts[core->name()];
  for (const auto& [name, count] : counts) waits.push_back(fmt::format("{} {}", count, name));
}

}  // namespace odeon::detail
