#include "transfers/bulk_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::detail {

bulk_table::bulk_table(channel_router& router) : router_{router}, net_{router.pool().net()} {
  net_.carrier = this;
}

void bulk_table::hand_to_poller(callback work) {
  std::unique_lock guard{lock_};
  if (closed_) {
    // Nobody polls any more, and the work only finds that out.
    guard.unlock();
    return work();
  }
  handed_.push_back({std::move(work), net_.transfers().begin()});
  if (handed_.size() == 1) router_.pool().actor().run([this] { run_handed(); });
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
  const std::uint64_t id = ++last_id_;
  const auto core = bulk_core::make(router_.pool(), true, rank, [this, id](const bulk_core&) {
    hand_to_poller([this, id] {
      if (const auto found = senders_.find(id); found != senders_.end())
        found->second.fail({errc::cancelled, "its sender has stopped it"}, true);
    });
  });
  core->report({0, data.size()});
  hand_to_poller([this, link, id, label, data, options, core] {
    if (const std::optional<error> cause = refusal(*link)) return core->finish(*cause);
    add_sender(*link, id, data, options, core, [] {});
    tell(*link, {.id = id, .label = label.value(), .bytes = data.size()});
  });
  return hand_out(core);
}

bulk_transfer bulk_table::receive(int rank, tag label, std::span<std::byte> into) {
  const link_ref link = net_.to_peer(rank);
  const auto core =
      bulk_core::make(router_.pool(), false, rank, [this, rank](const bulk_core& own) {
        hand_to_poller([this, rank, own = own.shared_from_this()] {
          if (const auto found = receivers_.find(rank); found != receivers_.end())
            found->second.cancel(own.get());
        });
      });
  hand_to_poller([this, link, label, into, core] {
    if (const std::optional<error> cause = refusal(*link)) return core->finish(*cause);
    receivers_from(*link).receive(label.value(), into, core);
  });
  return hand_out(core);
}

fabric::buffer bulk_table::carry(peer_link& to, lane which, fabric::buffer&& frame) {
  const std::uint64_t id = ++last_id_;
  fabric::buffer placeholder = net_.endpoint().buffers().take(sizeof(qos::frame_header));
  writer out{placeholder, net_.settings().max_message};
  out.write_byte(static_cast<std::uint8_t>(which));
  out.write_size(id);
  out.write_size(frame.size());
  hand_to_poller(
      [this, link = to.hold(), id, kept = std::make_shared<fabric::buffer>(std::move(frame))] {
        if (refusal(*link)) return;
        add_sender(*link, id, kept->view(), {}, nullptr,
                   [this, link, kept, epoch = net_.transfers().begin()] {
                     link->counts.bytes_in_transfer -= kept->size();
                     net_.transfers().end(epoch);
                   });
      });
  return placeholder;
}

void bulk_table::add_sender(peer_link& link, std::uint64_t id, fabric::bytes data,
                            const bulk_options& options, std::shared_ptr<bulk_core> core,
                            std::function<void()> on_end) {
  senders_.try_emplace(
      id, net_, link, id, data, options, std::move(core),
      bulk_sender::hooks{[this, &link](const bulk_note& note) { tell(link, note); },
                         [this, id, held = link.hold(), on_end = std::move(on_end)] {
                           senders_.erase(id);
                           on_end();
                         }});
}

bulk_receivers& bulk_table::receivers_from(peer_link& link) {
  return receivers_
      .try_emplace(link.rank(), net_, link,
                   [this, &link](const bulk_note& note) { tell(link, note); })
      .first->second;
}

void bulk_table::tell(peer_link& link, const bulk_note& note) {
  if (refusal(link)) return;
  const result<> told = attempt<void>([&] {
    std::shared_ptr<channel_core>& channel = channels_[link.rank()];
    std::optional<completion<odeon::channel>> nobody;
    if (!channel)
      channel = router_.to(link)->open(qos::ack{.priority = 7}, channel_purpose::bulk, nobody);
    fabric::buffer body = net_.endpoint().buffers().take(0);
    writer out{body, net_.settings().max_message};
    note.write(out);
    if (!channel->link->send(*channel, static_cast<std::uint64_t>(note.what), body, std::nullopt))
      throw error{errc::refused, "the channel for its transfers takes nothing more"};
  });
  if (!told) net_.lose(link, told.error());
}

void bulk_table::hold(peer_link& from, lane which, fabric::buffer&& frame) {
  receivers_from(from).hold(which, std::move(frame));
}

void bulk_table::on_note(peer_link& from, std::uint64_t label, fabric::bytes body) {
  // The answer to a placeholder may be here before the scheduler's actor has started its sender.
  run_handed();
  const bulk_note note = bulk_note::read(label, body);
  if (note.what != bulk_note::kind::accept && note.what != bulk_note::kind::turn_down)
    return receivers_from(from).on_note(note);
  // One that has failed here is in no table.
  const auto found = senders_.find(note.id);
  if (found == senders_.end()) return;
  if (&found->second.link() != &from) reader::reject("a note names another rank's transfer");
  if (note.what == bulk_note::kind::accept) return found->second.accept(note.key);
  found->second.fail({note.code, note.text}, false);
}

/// Those on that link, or all.
void bulk_table::fail_senders(const peer_link* link, const error& cause) {
  for (auto next = senders_.begin(); next != senders_.end();) {
    bulk_sender& each = next++->second;
    if (link == nullptr || &each.link() == link) each.fail(cause, false);
  }
}

bool bulk_table::is_idle(const peer_link& link) const {
  const auto is_moving = [&](const auto& each) {
    return &each.second.link() == &link && each.second.is_accepted();
  };
  const auto found = receivers_.find(link.rank());
  return link.counts.bytes_in_transfer.load() == 0 && std::ranges::none_of(senders_, is_moving) &&
         (found == receivers_.end() || found->second.is_idle());
}

void bulk_table::lose(const peer_link& link) {
  fail_senders(&link, link.refusal());
  if (auto ended = receivers_.extract(link.rank())) ended.mapped().fail_all(link.refusal());
  channels_.erase(link.rank());
}

void bulk_table::close(const error& cause) {
  {
    const std::lock_guard guard{lock_};
    closed_ = cause;
  }
  run_handed();
  fail_senders(nullptr, cause);
  for (auto& [rank, each] : receivers_) each.fail_all(cause);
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
