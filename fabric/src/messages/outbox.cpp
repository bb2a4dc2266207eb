#include "messages/outbox.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace odeon::fabric {
namespace {

/// What a packet counts for in a turn beside its payload, so that a turn of tiny ones ends too.
constexpr std::size_t packet_cost = 1024;

}  // namespace

void outbox::open(std::unique_ptr<link> opened, std::size_t max_payload,
                  std::size_t max_message) noexcept {
  link_ = std::move(opened);
  max_payload_ = max_payload;
  largest_injected_ = std::min(max_payload, max_message);
  update_injector();
}

void outbox::update_injector() noexcept {
  clear_link_ = link_.get();
  size_limit_ = link_ != nullptr && backlog_.empty() ? largest_injected_ + 1 : 0;
  cells_ = size_limit_ > shm::cell::inline_bytes ? link_->cells() : nullptr;
}

bool outbox::submit(outgoing&& message, buffer_pool& pool) {
  const bool pushed = push();
  std::size_t spent = 0;
  if (backlog_.empty() && write(message, spent)) {
    finish(std::move(message));
  } else if (spent == 0) {
    keep(std::move(message), pool);
  } else {
    // Half a message cannot be taken back, so there is no carrying on without memory for the rest.
    [&]() noexcept { keep(std::move(message), pool); }();  // NOLINT(bugprone-exception-escape)
  }
  return pushed || spent != 0;
}

bool outbox::push() {
  std::size_t spent = 0;
  while (!backlog_.empty() && !is_overloaded_) {
    outgoing& oldest = backlog_.front();
    const std::size_t before = oldest.rest.size();
    const bool has_left = write(oldest, spent);
    backlog_load_ -= before - oldest.rest.size();
    if (!has_left) break;
    backlog_load_ -= message_cost;
    finish(backlog_.pop());
  }
  update_injector();
  return spent != 0;
}

bool outbox::complete() {
  if (!has_completions()) return false;
  while (has_completions())
    if (const outgoing message = taken_.pop(); message.queue != nullptr) report(message, {});
  return true;
}

void outbox::close(const error& cause) {
  if (!status_) return;
  status_ = cause;
  complete();
  link_.reset();
  update_injector();
  for (fifo<outgoing>* const failed : {&taken_, &backlog_})
    for (const outgoing& message : std::exchange(*failed, {}))
      if (message.queue != nullptr) report(message, failure("send to", peer_, cause));
}

bool outbox::write(outgoing& message, std::size_t& spent) {
  // A message of one packet is copied, which costs less than the wait for its receipt.
  const bool may_lend = message.size > max_payload_ && message.rest.size() == message.size &&
                        (message.queue != nullptr || message.owned.data() != nullptr);
  if (may_lend && spent < turn_bytes && link_->try_lend(message.label, {}, message.rest)) {
    message.loans = ++loans_;
    spent += message.size;
    message.rest = {};
    return true;
  }
  // A ring's reader waits for the first piece, so a message of a few takes shorter ones.
  const bool has_few = message.size > max_payload_ && message.size <= 4 * max_payload_;
  const std::size_t piece =
      has_few && link_->cells() != nullptr ? max_payload_ / 2 + cache_line : max_payload_;
  while (spent < turn_bytes) {
    const bytes payload = message.rest.first(std::min(message.rest.size(), piece));
    if (!link_->try_send({message.label, message.rest.size(), payload})) break;
    spent += payload.size() + packet_cost;
    message.rest = message.rest.subspan(payload.size());
    if (message.rest.empty()) return true;
  }
  return false;
}

void outbox::finish(outgoing&& message) {
  if (message.queue == nullptr && message.loans == 0) return;
  // The link reads a lent buffer, so there is no carrying on without a place to keep it.
  [&]() noexcept { taken_.push(std::move(message)); }();  // NOLINT(bugprone-exception-escape)
}

void outbox::keep(outgoing&& message, buffer_pool& pool) {
  if (message.queue == nullptr && message.owned.data() == nullptr) {
    message.owned = pool.copy(message.rest);
    message.rest = message.owned.view();
  }
  const std::size_t load = message.rest.size() + message_cost;
  backlog_.push(std::move(message));
  backlog_load_ += load;
  update_injector();
}

void outbox::report(const outgoing& message, result<> status) const {
  message.queue->push(
      {event::sent, peer_, message.label, message.size, message.context, {}, std::move(status)});
}

}  // namespace odeon::fabric
