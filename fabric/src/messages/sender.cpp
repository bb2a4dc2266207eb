#include "messages/sender.hpp"

#include <fmt/format.h>

#include "base/failure.hpp"

namespace odeon::fabric {

result<> sender::submit(peer_id peer, outgoing&& message) {
  const bool is_post = message.queue == nullptr;
  const std::string_view operation = is_post ? "post to" : "send to";
  if (!peers_.contains(peer))
    return failure(errc::invalid_argument, operation, peer, "no such peer");
  if (message.label == reserved_tag)
    return failure(errc::invalid_argument, operation, peer, "that tag is reserved");
  if (message.size > max_message_) {
    return failure(errc::too_large, operation, peer,
                   fmt::format("{} bytes are above the limit of {}", message.size, max_message_));
  }
  if (is_post && message.owned.data() == nullptr && message.size > outbox::turn_bytes) {
    // Most of it will have to wait, and that copy is too long to make under the lock.
    message.owned = pool_.copy(message.rest);
    message.rest = message.owned.view();
  }
  if (auto queued = enqueue(peer, std::move(message)); !queued)
    return failure(operation, peer, queued.error());
  return {};
}

result<> sender::post_reserved(peer_id peer, buffer&& message) {
  const bytes contents = message.view();
  return enqueue(peer,
                 {reserved_tag, contents, contents.size(), std::move(message), nullptr, nullptr});
}

result<> sender::enqueue(peer_id peer, outgoing&& message) {
  const bool is_post = message.queue == nullptr;
  outbox& box = outbox_of(peer);
  std::unique_lock guard{box};
  if (!box.is_open()) {
    if (auto opened = open(peer, box); !opened) return opened;
  }
  const bool had_backlog = box.has_backlog();
  if (!box.admits(message.size, max_backlog_)) [[unlikely]] {
    // It has a backlog, so it is on the driver's list.
    guard.unlock();
    driver_.nudge();
    return overload();
  }
  const bool moved = box.submit(std::move(message), pool_);
  count_backlog(had_backlog, box);
  if (!is_post) box.complete();
  const bool needs_driver = box.has_backlog() || box.has_taken();
  if (needs_driver && !box.listed) {
    const std::lock_guard list_guard{lock_};
    newly_listed_.push_back(&box);
    box.listed = true;
    ++listed_;
  }
  guard.unlock();
  // A sleeping driver has armed only the links that were stuck when it last looked. It may also be
  // waiting for `flushed`, which this post has just brought about.
  if (had_backlog ? moved : needs_driver) driver_.nudge();
  return {};
}

bool sender::progress() {
  adopt_newly_listed();
  bool moved = false;
  std::erase_if(busy_, [&](outbox* box) {
    const std::lock_guard guard{*box};
    const bool had_backlog = box->has_backlog();
    moved |= box->push();
    count_backlog(had_backlog, *box);
    moved |= box->complete();
    if (box->is_overloaded()) [[unlikely]] {
      overloaded_ = box->peer();
      moved = true;
    }
    if (box->has_backlog() || box->has_taken()) return false;
    box->listed = false;
    --listed_;
    // Even if a post did the pushing, our caller may be waiting for `flushed` to change.
    moved = true;
    return true;
  });
  return moved;
}

bool sender::push_backlog(peer_id peer) {
  outbox* const box = find(peer);
  if (box == nullptr) return false;
  std::unique_lock guard{*box};
  if (!box->is_open()) return false;
  box->flush_link();
  if (!box->has_backlog()) return false;
  const bool moved = box->push();
  count_backlog(true, *box);
  guard.unlock();
  // As in `enqueue`.
  if (moved) driver_.nudge();
  return true;
}

bool sender::is_stuck() {
  if (!has_work()) return true;
  adopt_newly_listed();
  for (outbox* box : busy_) {
    const std::lock_guard guard{*box};
    const bool had_backlog = box->has_backlog();
    const bool moved = box->push();
    count_backlog(had_backlog, *box);
    const bool waits = had_backlog || box->has_taken();
    if (moved || !waits || box->has_completions() || box->is_overloaded()) return false;
  }
  return true;
}

void sender::close(peer_id peer, const error& cause) {
  close(outbox_of(peer), cause);
}

void sender::close_all(const error& cause) {
  status_ = cause;
  for (const auto& box : outboxes_) close(*box, cause);
}

void sender::forget(peer_id peer) {
  const outbox* const box = peers_[peer].out.exchange(nullptr);
  adopt_newly_listed();
  listed_ -= std::erase(busy_, box);
  const std::lock_guard guard{lock_};
  std::erase_if(outboxes_, [&](const auto& each) { return each.get() == box; });
}

error sender::overload() const {
  return {errc::overloaded,
          fmt::format("it reads too slowly: more than {} bytes wait for it", max_backlog_)};
}

outbox& sender::outbox_of(peer_id peer) {
  if (outbox* const known = find(peer)) return *known;
  const std::lock_guard guard{lock_};
  if (outbox* const known = find(peer)) return *known;
  peer_record& record = peers_[peer];
  outbox& box = *outboxes_.emplace_back(std::make_unique<outbox>(peer));
  // Partner: the acquire in `find`.
  record.out.store(&box, std::memory_order_release);
  return box;
}

result<> sender::open(peer_id peer, outbox& box) {
  if (!status_) return status_;
  if (!box.status()) return box.status();
  const peer_record& record = peers_[peer];
  auto opened = record.via->open(peer, record.id, record.way);
  if (!opened) return opened.error();
  box.open(std::move(*opened), record.via->max_payload(), max_message_);
  return {};
}

void sender::close(outbox& box, const error& cause) {
  const std::lock_guard guard{box};
  const bool had_backlog = box.has_backlog();
  box.close(cause);
  count_backlog(had_backlog, box);
}

void sender::count_backlog(bool had_one, const outbox& box) noexcept {
  if (had_one && !box.has_backlog()) --backlogs_;
  if (!had_one && box.has_backlog()) ++backlogs_;
}

void sender::adopt_newly_listed() {
  const std::lock_guard guard{lock_};
  busy_.insert(busy_.end(), newly_listed_.begin(), newly_listed_.end());
  newly_listed_.clear();
}

}  // namespace odeon::fabric
