#include "odeon/qos/detail/engine/peer_link.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <string_view>

#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "odeon/actors/detail/external_peer.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/fabric/detail/copy_memory.hpp"
#include "odeon/fabric/detail/endpoint_access.hpp"
#include "odeon/personas/detail/guard.hpp"

namespace odeon::detail {
namespace {

constexpr std::size_t header_size = sizeof(qos::frame_header);

/// A larger frame is handed to the fabric, since a copy of it could double the sender's memory.
constexpr std::size_t largest_copied_frame = 2 * qos::full_batch_size;

error read_error(reader& in) {
  const auto code = static_cast<errc>(in.read_byte());
  const fabric::bytes text = in.take(in.remaining());
  return {code, {reinterpret_cast<const char*>(text.data()), text.size()}};
}

}  // namespace

peer_link::peer_link(message_engine& owner, const link_terms& terms)
    : owner_{owner}, terms_{terms}, link_{terms.self, terms.other, terms.limits} {}

link_ref peer_link::hold_external() {
  return {terms_.external->shared_from_this(), this};
}

error name_failure(const char* operation, int rank, const error& cause) {
  return {cause.code(), fmt::format("{} to {}: {}", operation, peer_name(rank), cause.what())};
}

error undeliverable(const peer_link& from, const error& cause) {
  return {cause.code(), fmt::format("a message from rank {} could not be delivered: {}",
                                    from.rank(), cause.what())};
}

void peer_link::lose(const error& cause) {
  loss_ = cause;
  is_lost_.store(true);
  link_.sending().write_off();
  fail_operations(cause);
  offer_room();
}

void peer_link::cut(fabric::bytes last_words) {
  const std::lock_guard guard{send_lock_};
  transmit_queue();
  phase_ = phase::cut;
  in_place_ = nullptr;
  if (!last_words.empty())
    static_cast<void>(endpoint().post(route(), message_engine::link_tag, last_words));
}

error peer_link::refusal() const {
  if (is_lost()) return *loss_;
  return {errc::overloaded,
          fmt::format("the link is overloaded: {} bytes are outstanding, and {} is {}",
                      credit().outstanding(), external() ? "client_queue" : "hard_limit",
                      credit().limits().hard)};
}

void peer_link::throw_refusal() const {
  throw refusal();
}

[[gnu::noinline]] void peer_link::greet() {
  injector_ = &fabric::detail::endpoint_access::injector_to(endpoint(), route());
  phase_ = phase::greeted;
  if (owner_.recording() == nullptr) in_place_ = injector_;
  const result<> sent = endpoint().post(route(), message_engine::link_tag, link_.greet(*terms_.key));
  is_introduced_.store(true);
  if (!sent) owner_.lose(*this, sent.error());
}

void peer_link::introduce_now() {
  const std::lock_guard guard{send_lock_};
  if (phase_ == phase::silent) greet();
}

[[gnu::always_inline]] inline void peer_link::seal(lane which, fabric::buffer& frame,
                                                    std::size_t further_entries) {
  link_.seal({frame.data(), frame.size()}, static_cast<std::uint8_t>(which));
  if (recorder* const to = owner_.recording()) [[unlikely]]
    mark_link_frame(*to, activity::send, rank(), frame.view(), further_entries);
}

[[gnu::noinline]] void peer_link::post(fabric::bytes frame) {
  if (const result<> sent = endpoint().post(route(), message_engine::link_tag, frame); !sent)
    owner_.lose(*this, sent.error());
}

[[gnu::noinline]] void peer_link::post_large(lane which, fabric::buffer& frame) {
  fabric::buffer sent = std::move(frame);
  if (sent.size() >= smallest_bulk_frame && link_.other().id != terms_.self.id) {
    bytes_in_transfer_ += sent.size();
    sent = owner_.carrier->carry(*this, which, std::move(sent));
    which = lane::bulk;
  }
  seal(which, sent);
  if (const result<> posted = endpoint().post(route(), message_engine::link_tag, std::move(sent)); !posted)
    owner_.lose(*this, posted.error());
}

[[gnu::always_inline]] inline void peer_link::transmit(lane which, fabric::buffer& frame,
                                                        bool urgent, std::size_t further_entries) {
  if (phase_ != phase::greeted) [[unlikely]] {
    if (phase_ == phase::cut) return;
    greet();
  }
  count_up(bytes_sent_, frame.size());
  if (which == lane::calls) link_.sending().charge(call_frame_overhead);
  if (which != lane::probe) count_up(frames_sent_);
  if (frame.size() > largest_copied_frame) [[unlikely]] {
    post_large(which, frame);
  } else {
    seal(which, frame, further_entries);
    if (!injector_->try_inject(message_engine::link_tag, frame.view())) [[unlikely]]
      post(frame.view());
  }
  // The clock is read once the frame is on its way, where it adds nothing to the latency.
  if (which != lane::credit && !urgent) bursts_.sent(owner_.time());
}

[[gnu::flatten]] void peer_link::submit(fabric::buffer& frame, bool urgent,
                                         std::size_t further_entries) {
  const std::lock_guard guard{send_lock_};
  if (queue_.size() != 0) [[unlikely]]
    transmit_queue();
  link_.sending().charge(frame.size() - header_size);
  transmit(lane::calls, frame, urgent, further_entries);
}

void peer_link::commit_in_place(fabric::shm::cell& slot, std::size_t record_size) {
  link_.sending().charge(record_size + call_frame_overhead);
  count_up(frames_sent_);
  link_.seal(slot.data, static_cast<std::uint8_t>(lane::calls));
  injector_->commit(slot, message_engine::link_tag, header_size + record_size);
  injector_->unlock();
  count_up(bytes_sent_, header_size + record_size);
  bursts_.sent(owner_.time());
  send_lock_.unlock();
}

[[gnu::flatten]] bool peer_link::append(lane which, fabric::buffer& frame, bool may_batch) {
  const std::size_t size = frame.size() - header_size;
  const std::lock_guard guard{send_lock_};
  if (which == lane::calls) link_.sending().charge(size);
  if (which == lane::direct) link_.sending().charge(size + direct_record_overhead);
  if (queue_.size() != 0 && (which != queue_lane_ || size >= qos::full_batch_size))
    transmit_queue();
  const std::size_t end = std::max(queue_.size(), header_size);
  const bool waits = may_batch && !batch_.add(end + size, bursts_, owner_.time());
  if (queue_.size() == 0) {
    if (!waits) {
      batch_.clear();
      transmit(which, frame);
      return false;
    }
    queue_ = owner_.endpoint().buffers().take(header_size);
    queue_lane_ = which;
  }
  queue_.resize(end + size);
  copy_memory(queue_.data() + end, frame.data() + header_size, size);
  if (!waits) transmit_queue();
  return waits;
}

void peer_link::flush() {
  const std::lock_guard guard{send_lock_};
  transmit_queue();
}

[[gnu::noinline]] void peer_link::transmit_queue() {
  if (queue_.size() == 0) return;
  transmit(queue_lane_, queue_);
  queue_ = {};
  batch_.clear();
}

void peer_link::surcharge(std::uint64_t cost) {
  const std::lock_guard guard{send_lock_};
  link_.sending().charge(cost);
  count_up(surcharges_sent_, cost);
}

void peer_link::release(std::uint64_t cost) {
  if (link_.receiving().release(cost)) return return_credit();
  owner_.owe_credit();
}

void peer_link::return_credit() {
  const std::lock_guard guard{send_lock_};
  if (link_.receiving().unreported() == 0) return;
  fabric::buffer frame = owner_.endpoint().buffers().take(header_size);
  transmit(lane::credit, frame);
}

void peer_link::when_room(callback then) {
  if (recorder* const to = owner_.recording(); to != nullptr && !credit().has_room())
    then = [stall = std::make_unique<recorded>(to, [this] { return stall_on(rank()); }),
            then = std::move(then)]() mutable {
      stall.reset();
      then();
    };
  {
    const std::lock_guard guard{send_lock_};
    room_waiters_.push_back(std::move(then));
    // Pairs with `pass_on_credit`: the poller sees the waiter, or the check below sees the credit.
    waiting_.fetch_add(1);
  }
  offer_room();
}

void peer_link::offer_room() {
  if (!credit().has_room()) return;
  std::vector<callback> served;
  {
    const std::lock_guard guard{send_lock_};
    served.swap(room_waiters_);
  }
  for (callback& then : served) then();
  // Only now, so that a waiter is always seen as either waiting or runnable.
  waiting_.fetch_sub(served.size());
}

bool peer_link::relieve(time_point now) {
  // Its credit is not overdue before it has arrived, which needs nothing of the producer.
  if (bytes_in_transfer_.load() != 0) return false;
  const std::lock_guard guard{send_lock_};
  return link_.sending().relieve(now);
}

void peer_link::forgive_debt() {
  const std::lock_guard guard{send_lock_};
  link_.sending().forgive_debt();
}

void peer_link::take_reply(const qos::record& reply) {
  reader in{reply.body, &handles(), rank()};
  std::uint64_t token = 0;
  in.read(&token, sizeof token);
  if (reply.kind == error_reply) return withdraw(token, read_error(in));
  take_value(token, in);
}

void peer_link::withdraw(std::uint64_t token, const error& cause) {
  take_pending(token, "an error answers no pending operation", [&](const pending_operation& found) {
    const error named = name_failure(found.name, rank(), cause);
    found.finish(found, nullptr, &named);
  });
}

void peer_link::fail_operations(const error& cause) {
  std::vector<std::uint64_t> tokens;
  {
    const std::lock_guard guard{pending_lock_};
    pending_.for_each([&](std::uint64_t token, const auto&) { tokens.push_back(token); });
  }
  for (const std::uint64_t token : tokens) withdraw(token, cause);
}

void peer_link::fail_pending(const error& cause) {
  std::vector<callback> dropped;
  {
    const std::lock_guard guard{send_lock_};
    dropped.swap(room_waiters_);
  }
  waiting_.fetch_sub(dropped.size());
  fail_operations(cause);
}

void peer_link::describe_waits(std::vector<std::string>& waits) const {
  std::map<std::string_view, std::size_t> counts;
  {
    const std::lock_guard guard{pending_lock_};
    pending_.for_each([&](std::uint64_t, const auto& operation) { ++counts[operation.name]; });
  }
  for (const auto& [name, count] : counts)
    waits.push_back(fmt::format("{} {} to rank {}", count, name, rank()));
  if (waiting_for_room() != 0) waits.push_back(fmt::format("room on the link to rank {}", rank()));
}

}  // namespace odeon::detail
