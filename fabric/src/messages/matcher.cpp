#include "messages/matcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/copy.hpp"
#include "base/failure.hpp"

namespace odeon::fabric {
namespace {

constexpr std::size_t idle_mailboxes_kept = 64;

/// A shorter message costs less to copy than to offer.
constexpr std::size_t smallest_read_in_place = 512;

void fill(const posted_receive& wanted, peer_id from, tag label, bytes message) {
  copy_short(message.first(std::min(message.size(), wanted.into.size())), wanted.into.data());
  wanted.complete(from, label, message.size());
}

}  // namespace

void posted_receive::complete(peer_id from, tag label, std::size_t size) const {
  completion& entry = queue->emplace(event::received, from, label, size, context);
  if (size > into.size()) [[unlikely]] {
    entry.status = failure(errc::too_large, "receive from", from,
                           fmt::format("{} bytes do not fit in {}", size, into.size()));
  }
}

void posted_receive::fail(peer_id from, tag label, const error& cause) const {
  queue->push({event::received, from, label, 0, context, {}, failure("receive from", from, cause)});
}

result<> matcher::receive(tag label, const posted_receive& wanted) {
  mailbox& box = mailbox_of(label);
  const auto oldest = std::ranges::find_if(box.unexpected, [&](const unexpected_message& each) {
    return wanted.peer == any_peer || wanted.peer == each.from;
  });
  if (oldest != box.unexpected.end()) {
    const unexpected_message message = box.unexpected.take(oldest);
    fill(wanted, message.from, label, message.data.view());
  } else if (const auto loss = losses_.find(wanted.peer); loss != losses_.end()) {
    return failure("receive from", wanted.peer, loss->second);
  } else {
    box.receives.push(posted_receive{wanted});
  }
  return {};
}

void matcher::cancel(tag label) {
  for (const posted_receive& wanted : std::exchange(mailbox_of(label).receives, {}))
    wanted.fail(wanted.peer, label, {errc::cancelled, "it was cancelled"});
}

void matcher::subscribe(tag label, completion_queue& queue, void* context) {
  mailbox& box = mailbox_of(label);
  const bool is_first = box.subscriber == nullptr;
  box.subscriber = &queue;
  box.context = context;
  box.reader = nullptr;
  if (!is_first) return;
  for (unexpected_message& message : std::exchange(box.unexpected, {}))
    store(box, message.from, label, std::move(message.data));
  for (const auto& [peer, cause] : losses_) tell_loss(box, label, peer, cause);
}

std::optional<posted_receive> matcher::claim(peer_id from, tag label) {
  return claim(mailbox_of(label), from);
}

[[gnu::flatten]] void matcher::deliver(peer_id from, tag label, bytes message) {
  mailbox& box = mailbox_of(label);
  if (const auto wanted = claim(box, from)) {
    fill(*wanted, from, label, message);
  } else if (message.size() < smallest_read_in_place || box.reader == nullptr ||
             !box.subscriber->empty() || !box.reader->try_read(from, message)) {
    store(box, from, label, pool_.copy(message));
  }
}

void matcher::deliver(peer_id from, tag label, buffer&& message) {
  mailbox& box = mailbox_of(label);
  if (const auto wanted = claim(box, from)) {
    fill(*wanted, from, label, message.view());
  } else {
    store(box, from, label, std::move(message));
  }
}

void matcher::lose(peer_id peer, const error& cause) {
  losses_.emplace(peer, cause);
  for (auto& [label, box] : mailboxes_) {
    for (posted_receive& wanted : std::exchange(box.receives, {})) {
      if (wanted.peer == peer) {
        wanted.fail(peer, label, cause);
      } else {
        box.receives.push(posted_receive{wanted});
      }
    }
  }
}

void matcher::forget(peer_id peer) {
  losses_.erase(peer);
  for (auto& [label, box] : mailboxes_)
    for (unexpected_message& message : std::exchange(box.unexpected, {}))
      if (message.from != peer) box.unexpected.push(std::move(message));
}

void matcher::announce_accepted(peer_id peer) {
  for (const auto& [label, box] : mailboxes_)
    if (box.subscriber != nullptr)
      box.subscriber->emplace(event::accepted, peer, label, 0, box.context);
}

void matcher::announce_loss(peer_id peer, const error& cause) {
  for (const auto& [label, box] : mailboxes_)
    if (box.subscriber != nullptr) tell_loss(box, label, peer, cause);
}

void matcher::fail_all(const error& cause) {
  for (auto& [label, box] : mailboxes_)
    for (const posted_receive& wanted : std::exchange(box.receives, {}))
      wanted.fail(wanted.peer, label, cause);
}

matcher::mailbox& matcher::look_up(tag label) {
  recent_ = nullptr;
  if (mailboxes_.size() >= sweep_at_) {
    std::erase_if(mailboxes_, [](const auto& entry) {
      const mailbox& box = entry.second;
      return box.subscriber == nullptr && box.receives.empty() && box.unexpected.empty();
    });
    sweep_at_ = 2 * mailboxes_.size() + idle_mailboxes_kept;
  }
  recent_ = &mailboxes_[label];
  recent_label_ = label;
  return *recent_;
}

inline std::optional<posted_receive> matcher::claim(mailbox& box, peer_id from) {
  for (auto each = box.receives.begin(); each != box.receives.end(); ++each)
    if (each->peer == from || each->peer == any_peer) return box.receives.take(each);
  return std::nullopt;
}

inline void matcher::store(mailbox& box, peer_id from, tag label, buffer&& message) {
  if (box.subscriber == nullptr) {
    box.unexpected.push({from, std::move(message)});
  } else {
    box.subscriber->emplace(event::message, from, label, message.size(), box.context,
                            std::move(message));
  }
}

void matcher::tell_loss(const mailbox& box, tag label, peer_id peer, const error& cause) {
  box.subscriber->push(
      {event::peer_lost, peer, label, 0, box.context, {}, failure("lost", peer, cause)});
}

}  // namespace odeon::fabric
