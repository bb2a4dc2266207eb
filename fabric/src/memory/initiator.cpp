#include "memory/initiator.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <new>

#include "base/copy.hpp"
#include "base/failure.hpp"
#include "memory/runs.hpp"

namespace odeon::fabric {
namespace {

/// The most that unanswered messages to one peer may weigh, which bounds the copies at both ends.
constexpr std::size_t window = std::size_t{1} << 20;
/// What a message weighs beside the bytes that it moves.
constexpr std::size_t message_cost = 256;
/// Below this, packing many runs into a message costs less than a transfer for each.
constexpr std::uint64_t shortest_strided_transfer = 4096;

error stray_answer() {
  return {errc::malformed, "it sent a one-sided answer that fits no request"};
}

}  // namespace

result<> initiator::start(operation& wanted) {
  const auto invalid = [&](std::string_view why) {
    return failure(errc::invalid_argument, wanted.name(), wanted.peer, why);
  };
  if (!peers_.contains(wanted.peer)) return invalid("no such peer");
  if (!is_known(wanted.step)) return invalid("no such atomic step");
  const std::optional<std::uint64_t> size = size_of(wanted.shape);
  if (!size || wanted.shape.local_extent() > std::numeric_limits<std::ptrdiff_t>::max())
    return invalid("the pattern has too many axes or bytes");
  wanted.size = *size;
  if (wanted.shape.axis_count != 0) wanted.shape = simplified(wanted.shape);

  const std::span<std::byte> memory = maps_.find(wanted.peer, wanted.key);
  auto accepted = memory.empty() ? enqueue(wanted) : finish_mapped(wanted, wanted.perform(memory));
  // For a completion, and for a provider that learns only as the driver arms that it has to write.
  driver_.nudge();
  return accepted;
}

result<> initiator::finish_mapped(const operation& done, access_status outcome) {
  // If the region went meanwhile, a get may have read pages that were already given back.
  if (done.kind == event::got && maps_.find(done.peer, done.key).empty())
    outcome = access_status::unknown_key;
  result<> status;
  if (outcome != access_status::allowed)
    status = failure(done.name(), done.peer, error_of(outcome));
  const std::lock_guard guard{lock_};
  if (const auto known = targets_.find(done.peer); known != targets_.end() && !known->second.status)
    return failure(done.name(), done.peer, known->second.status.error());
  if (done.owes_sent) add_report(done, event::sent, status);
  add_report(done, done.kind, status);
  return {};
}

result<> initiator::enqueue(const operation& wanted) {
  const std::lock_guard guard{lock_};
  target& to = targets_[wanted.peer];
  if (!to.status) return failure(wanted.name(), wanted.peer, to.status.error());
  ask_for_lease(to, wanted);
  if (idle_jobs_.empty()) idle_jobs_.push_back(jobs_.emplace_back(std::make_unique<job>()).get());
  job& added = *idle_jobs_.back();
  to.waiting.push(&added);
  idle_jobs_.pop_back();
  added = {wanted, 0, 0, 0, 0, true, {}};
  ++unflushed_;
  pump(to);
  return {};
}

void initiator::ask_for_lease(target& to, const operation& wanted) {
  if (wanted.size == 0 || key_route::of(wanted.key).is_on_nic == 0 ||
      peers_[wanted.peer].via->rdma() == nullptr || to.leases.contains(wanted.key.id))
    return;
  // Until the grant comes, pieces go as messages.
  const bytes name = std::as_bytes(std::span{peers_[wanted.peer].via->name()});
  buffer ask =
      start_message(pool_, {.kind = memory_message::ask, .region = wanted.key.id}, name.size());
  copy_bytes(name, ask.data() + sizeof(memory_header));
  if (out_.post_reserved(wanted.peer, std::move(ask))) to.leases[wanted.key.id] = {};
}

void initiator::pump(target& to) {
  if (!repeat_transfers(to)) return;
  while (!to.waiting.empty()) {
    job& next = *to.waiting.front();
    if (next.status && !issue_piece(to, next)) return;
    if (next.status && next.issued < next.size) continue;
    to.waiting.pop();
    next.is_waiting = false;
    settle(next);
    --unflushed_;
  }
}

bool initiator::repeat_transfers(target& to) {
  while (!to.to_repeat.empty()) {
    piece& rest = to.to_repeat.front();
    job& owner = *rest.of;
    while (owner.status && rest.size != 0) {
      if (to.message_load >= window) return false;
      const std::size_t taken = issue_message(to, owner, rest.position, rest.size);
      rest.position += taken;
      rest.size -= taken;
    }
    to.to_repeat.pop();
    --owner.transfers;
    settle(owner);
    --unflushed_;
  }
  return true;
}

bool initiator::issue_piece(target& to, job& next) {
  if (lease* const held = lease_for(to, next)) {
    if (issue_transfer(to, next, *held)) return true;
    // Without a transfer whose end would bring us back, a message does the waiting for the NIC.
    if (to.transfers != 0 || !to.unanswered.empty()) return false;
  }
  if (to.message_load >= window) return false;
  next.issued += issue_message(to, next, next.issued, next.size - next.issued);
  return true;
}

initiator::lease* initiator::lease_for(target& to, const job& next) {
  if (next.size == 0 || (next.shape.axis_count != 0 && next.shape.run < shortest_strided_transfer))
    return nullptr;
  const auto found = to.leases.find(next.key.id);
  if (found == to.leases.end() || found->second.now != lease::stage::granted) return nullptr;
  // What does not fit goes as a message, and the target refuses it.
  const access_status fit = judge(found->second.size, next.offset, next.shape.remote_extent());
  return fit == access_status::allowed ? &found->second : nullptr;
}

bool initiator::issue_transfer(target& to, job& next, lease& held) {
  const peer_record& record = peers_[next.peer];
  const run_place at = locate(next.shape, next.issued);
  if (idle_tokens_.empty())
    idle_tokens_.push_back(tokens_.emplace_back(std::make_unique<piece>()).get());
  piece& token = *idle_tokens_.back();
  const transfer wanted{next.kind == event::put,
                        {next.local + at.local, at.bytes_left_in_run},
                        {held.start.address + next.offset + at.remote, held.start.key},
                        &token};
  const std::size_t taken = record.via->rdma()->start(record.id, wanted);
  if (taken == 0) return false;
  token = {&next, next.issued, taken};
  idle_tokens_.pop_back();
  next.issued += taken;
  ++next.transfers;
  ++held.transfers;
  ++to.transfers;
  ++unflushed_;
  return true;
}

bool initiator::try_put_in_place(piece& part) {
  constexpr std::size_t shortest = 1024;
  constexpr std::size_t shortest_loan = std::size_t{16} << 10;
  const job& next = *part.of;
  if (next.kind != event::put || next.shape.axis_count != 0 || part.size < shortest) return false;
  const memory_header header = next.header_of(part.position, part.size);
  const bytes head = std::as_bytes(std::span{&header, 1});
  const bytes body{next.local + part.position, part.size};
  // A loan lasts until the answer, so a copy frees the source of a put of one piece sooner.
  if (part.size >= shortest_loan && (!next.owes_sent || part.size < next.size))
    part.loan = out_.try_lend_reserved(next.peer, head, body).value_or(0);
  return part.loan != 0 || out_.try_post_reserved(next.peer, head, body);
}

std::size_t initiator::issue_message(target& to, job& next, std::uint64_t position,
                                     std::uint64_t size) {
  // The answer to a put is short, so only the link that carries its pieces limits them.
  const std::size_t largest =
      next.kind == event::put ? peers_[next.peer].via->max_payload() : max_payload_;
  const std::size_t taken = std::min(size, next.piece_size(largest));
  piece part{&next, position, taken};
  try {
    if (!try_put_in_place(part)) {
      const result<> posted = out_.post_reserved(next.peer, next.request(pool_, position, taken));
      if (!posted) fail(next, posted.error());
    }
  } catch (const std::bad_alloc&) {
    fail(next, {errc::out_of_memory, "there is no memory for a message"});
  }
  if (!next.status) return 0;
  to.unanswered.push(piece{part});
  to.message_load += taken + message_cost;
  ++next.messages;
  if (part.loan != 0) ++next.loans;
  return taken;
}

result<> initiator::handle(peer_id from, const memory_header& reply, bytes rest) {
  const std::lock_guard guard{lock_};
  const auto known = targets_.find(from);
  if (known == targets_.end()) return stray_answer();
  target& with = known->second;
  if (reply.kind == memory_message::answer) return take_answer(with, reply, rest);

  const auto found = with.leases.find(reply.region);
  const bool is_recall = reply.kind == memory_message::recall;
  if (found == with.leases.end() ||
      found->second.now != (is_recall ? lease::stage::granted : lease::stage::asked))
    return stray_answer();
  if (is_recall) {
    found->second.now = lease::stage::recalled;
    release_if_idle(with, from, reply.region);
  } else if (reply.kind == memory_message::grant) {
    found->second = {lease::stage::granted, 0, reply.offset, {reply.first, reply.second}};
  } else {
    with.leases.erase(found);
  }
  pump(with);
  return {};
}

result<> initiator::take_answer(target& from, const memory_header& answer, bytes rest) {
  if (from.unanswered.empty()) return stray_answer();
  const piece oldest = from.unanswered.front();
  job& answered = *oldest.of;
  // A peer cannot answer what it has not received.
  if (oldest.loan != 0 && !out_.has_returned(answered.peer, oldest.loan)) return stray_answer();
  if (const access_status outcome{answer.detail}; outcome != access_status::allowed) {
    fail(answered, error_of(outcome));
  } else if (!answered.accept(answer, rest, oldest.position, oldest.size)) {
    return stray_answer();
  }
  from.unanswered.pop();
  from.message_load -= oldest.size + message_cost;
  --answered.messages;
  if (oldest.loan != 0) --answered.loans;
  settle(answered);
  pump(from);
  return {};
}

void initiator::transferred(void* token, bool has_succeeded) {
  const std::lock_guard guard{lock_};
  const piece moved = *idle_tokens_.emplace_back(static_cast<piece*>(token));
  job& owner = *moved.of;
  target& with = targets_.at(owner.peer);
  lease& held = with.leases.at(owner.key.id);
  --held.transfers;
  --with.transfers;
  if (!with.status) fail(owner, with.status.error());
  if (held.now == lease::stage::recalled) {
    fail(owner, error_of(access_status::unknown_key));
    // A lost peer waits for nothing, and may have been forgotten.
    if (with.status) release_if_idle(with, owner.peer, owner.key.id);
  }
  if (!has_succeeded && owner.status) {
    // Messages outlast a broken connection, and the target answers them even for a bad key.
    with.to_repeat.push({moved.of, moved.position, moved.size});
    return pump(with);
  }
  --owner.transfers;
  settle(owner);
  pump(with);
  --unflushed_;
}

void initiator::release_if_idle(target& to, peer_id peer, std::uint64_t region) {
  if (to.leases.at(region).transfers != 0) return;
  to.leases.erase(region);
  // It fails only for a peer that is lost, which then waits for nothing.
  static_cast<void>(out_.post_reserved(
      peer, start_message(pool_, {.kind = memory_message::release, .region = region})));
}

void initiator::lose(peer_id peer, const error& cause) {
  const std::lock_guard guard{lock_};
  target& lost = targets_[peer];
  lost.status = cause;
  for (job* each : lost.waiting) fail(*each, cause);
  for (const piece& each : lost.to_repeat) fail(*each.of, cause);
  for (const piece& each : std::exchange(lost.unanswered, {})) {
    fail(*each.of, cause);
    --each.of->messages;
    if (each.loan != 0) --each.of->loans;
    settle(*each.of);
  }
  pump(lost);
}

bool initiator::forget(peer_id peer) {
  const std::lock_guard guard{lock_};
  if (targets_.at(peer).transfers != 0) return false;
  targets_.erase(peer);
  return true;
}

void initiator::close(const error& cause) {
  for (const auto& each : jobs_) {
    if (!each->is_waiting && each->messages == 0 && each->transfers == 0) continue;
    each->is_waiting = false;
    each->messages = each->loans = each->transfers = 0;
    fail(*each, cause);
    settle(*each);
  }
  complete();
}

void initiator::fail(job& failed, const error& cause) {
  if (failed.status) failed.status = failure(failed.name(), failed.peer, cause);
}

void initiator::settle(job& changed) {
  if (changed.is_waiting || changed.transfers != 0 || changed.loans != 0) return;
  if (std::exchange(changed.owes_sent, false)) add_report(changed, event::sent, changed.status);
  if (changed.messages != 0) return;
  add_report(changed, changed.kind, changed.status);
  idle_jobs_.push_back(&changed);
}

void initiator::add_report(const operation& about, event kind, const result<>& status) {
  reports_.push_back({about.queue, kind, about.peer, about.size, about.context, status});
  // Partner: `has_completions`. The fence is in the nudge that follows.
  has_completions_.store(true, std::memory_order_relaxed);
}

void initiator::complete() {
  {
    const std::lock_guard guard{lock_};
    completing_.swap(reports_);
    // Ordered against `add_report` by the lock.
    has_completions_.store(false, std::memory_order_relaxed);
  }
  for (report& each : completing_)
    each.queue->emplace(each.kind, each.peer, 0, each.size, each.context).status =
        std::move(each.status);
  completing_.clear();
}

}  // namespace odeon::fabric
