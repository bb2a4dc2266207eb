#include "odeon/qos/detail/engine/peer_link.hpp"

#include <fmt/format.h>

#include <mutex>

#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/detail/endpoint/endpoint_access.hpp"
#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {
namespace {

constexpr std::size_t header_size = sizeof(qos::frame_header);

/// A larger frame is handed to the fabric, since a copy of it could double the sender's memory.
constexpr std::size_t largest_copied_frame = 2 * qos::full_batch_size;

/// What a frame's records take of the link's credit. A frame of calls takes more as it leaves.
std::uint64_t credit_for(lane which, const fabric::buffer& frame) noexcept {
  const std::size_t size = frame.size() - header_size;
  if (which == lane::direct) return size + direct_record_overhead;
  return which == lane::calls ? size : 0;
}

}  // namespace

peer_link::peer_link(message_engine& owner, const link_terms& terms)
    : pending{terms.number, terms.handles},
      owner_{owner},
      terms_{terms},
      protocol_{terms.self, terms.other, terms.limits} {}

error undeliverable(const peer_link& from, const error& cause) {
  return {cause.code(), fmt::format("a message from rank {} could not be delivered: {}",
                                    from.rank(), cause.what())};
}

void peer_link::lose(const error& cause) {
  pending.note_loss(cause);
  protocol_.sending().write_off();
  pending.fail_all(cause);
  flow.offer_room();
}

void peer_link::cut(fabric::bytes last_words) {
  const std::lock_guard guard{send_lock_};
  if (handed_.cost() != 0) [[unlikely]]
    queue_handed();
  transmit_queue();
  phase_ = phase::cut;
  in_place_ = nullptr;
  if (!last_words.empty())
    static_cast<void>(endpoint().post(route(), message_engine::link_tag, last_words));
}

error peer_link::refusal() const {
  if (is_lost()) return pending.loss();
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
  const result<> sent =
      endpoint().post(route(), message_engine::link_tag, protocol_.greet(*terms_.key));
  is_introduced_.store(true);
  if (!sent) owner_.lose(*this, sent.error());
}

void peer_link::introduce_now() {
  const std::lock_guard guard{send_lock_};
  if (phase_ == phase::silent) greet();
}

[[gnu::always_inline]] inline void peer_link::seal(lane which, fabric::buffer& frame,
                                                   std::size_t further_entries) {
  protocol_.seal({frame.data(), frame.size()}, static_cast<std::uint8_t>(which));
  if (recorder* const to = owner_.recording()) [[unlikely]]
    mark_link_frame(*to, activity::send, rank(), frame.view(), further_entries);
}

[[gnu::noinline]] void peer_link::post(fabric::bytes frame) {
  if (const result<> sent = endpoint().post(route(), message_engine::link_tag, frame); !sent)
    owner_.lose(*this, sent.error());
}

[[gnu::noinline]] void peer_link::post(fabric::buffer&& frame) {
  if (const result<> sent = endpoint().post(route(), message_engine::link_tag, std::move(frame));
      !sent)
    owner_.lose(*this, sent.error());
}

[[gnu::noinline]] void peer_link::post_large(lane which, fabric::buffer& frame,
                                             attachment_list&& beside) {
  fabric::buffer sent = std::move(frame);
  if (!beside.empty() ||
      (sent.size() >= smallest_bulk_frame && protocol_.other().id != terms_.self.id)) {
    sent = owner_.carrier->carry(*this, which, std::move(sent), std::move(beside));
    which = lane::bulk;
  }
  seal(which, sent);
  post(std::move(sent));
}

[[gnu::noinline]] void peer_link::post_large(lane which, fabric::buffer& frame) {
  post_large(which, frame, {});
}

[[gnu::always_inline]] inline bool peer_link::begin_frame(lane which, std::size_t size) {
  if (phase_ != phase::greeted) [[unlikely]] {
    if (phase_ == phase::cut) return false;
    greet();
  }
  count_up(counts.frame_bytes_sent, size);
  if (which == lane::calls) protocol_.sending().charge(call_frame_overhead);
  if (which != lane::probe) count_up(counts.frames_sent);
  return true;
}

[[gnu::always_inline]] inline void peer_link::transmit(lane which, fabric::buffer& frame,
                                                       bool urgent, std::size_t further_entries) {
  if (!begin_frame(which, frame.size())) return;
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

[[gnu::always_inline]] inline bool peer_link::lock_or_hand_over(lane which, fabric::buffer& frame) {
  if (send_lock_.try_lock()) [[likely]]
    return true;
  if (frame.size() <= largest_copied_frame &&
      handed_.try_add(which, frame, credit_for(which, frame)))
    return false;
  send_lock_.lock();
  return true;
}

[[gnu::noinline]] void peer_link::queue_handed() {
  handed_.take_all([this](lane which, fabric::buffer& frame) { enqueue(which, frame, true); });
}

inline void peer_link::transmit_handed() {
  if (handed_.cost() == 0) [[likely]]
    return;
  queue_handed();
  transmit_queue();
}

[[gnu::flatten]] bool peer_link::submit(fabric::buffer& frame, bool urgent,
                                        std::size_t further_entries) {
  // An urgent frame must not wait for the end of the turn, and statistics count each call.
  if (urgent || further_entries != 0) [[unlikely]] {
    send_lock_.lock();
  } else if (!lock_or_hand_over(lane::calls, frame)) {
    return true;
  }
  const std::lock_guard guard{send_lock_, std::adopt_lock};
  if (handed_.cost() != 0) [[unlikely]]
    queue_handed();
  if (queue_.size() != 0) [[unlikely]]
    transmit_queue();
  protocol_.sending().charge(credit_for(lane::calls, frame));
  transmit(lane::calls, frame, urgent, further_entries);
  transmit_handed();
  return false;
}

[[gnu::flatten]] void peer_link::commit_in_place(lane which, fabric::shm::cell& slot,
                                                 std::size_t record_size) {
  const std::lock_guard guard{send_lock_, std::adopt_lock};
  protocol_.sending().charge(record_size +
                             (which == lane::calls ? call_frame_overhead : direct_record_overhead));
  count_up(counts.frames_sent);
  protocol_.seal(slot.data, static_cast<std::uint8_t>(which));
  injector_->commit(slot, message_engine::link_tag, header_size + record_size);
  injector_->unlock();
  count_up(counts.frame_bytes_sent, header_size + record_size);
  bursts_.sent(owner_.time());
  transmit_handed();
}

[[gnu::flatten]] bool peer_link::append(lane which, fabric::buffer& frame, bool may_batch) {
  constexpr std::size_t first_line = fabric::shm::cell::first_line_bytes;
  const bool has_left = which == lane::direct && bursts_.has_heard() &&
                        frame.size() <= first_line &&
                        try_send_in_place(which, [&](std::byte* record) {
                          const std::size_t size = frame.size() - header_size;
                          copy_memory(record, frame.data() + header_size, size);
                          return size;
                        });
  return !has_left && append_slowly(which, frame, may_batch);
}

[[gnu::flatten, gnu::noinline]] bool peer_link::append_slowly(lane which, fabric::buffer& frame,
                                                              bool may_batch) {
  if (!may_batch) {
    send_lock_.lock();
  } else if (!lock_or_hand_over(which, frame)) {
    return true;
  }
  const std::lock_guard guard{send_lock_, std::adopt_lock};
  if (handed_.cost() != 0) [[unlikely]]
    queue_handed();
  return enqueue(which, frame, may_batch);
}

inline bool peer_link::enqueue(lane which, fabric::buffer& frame, bool may_batch) {
  const std::size_t size = frame.size() - header_size;
  protocol_.sending().charge(credit_for(which, frame));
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

void peer_link::send_attached(lane which, fabric::buffer& frame, attachment_list&& beside) {
  const std::size_t size = bytes_in(beside);
  const std::lock_guard guard{send_lock_};
  if (handed_.cost() != 0) queue_handed();
  transmit_queue();
  protocol_.sending().charge(credit_for(which, frame) + size);
  if (begin_frame(which, frame.size() + size)) post_large(which, frame, std::move(beside));
  transmit_handed();
}

void peer_link::send_joined(std::span<std::byte> head, fabric::bytes body) {
  const std::size_t size = head.size() + body.size();
  const auto join = [&] {
    fabric::buffer frame = endpoint().buffers().take(size);
    copy_memory(frame.data(), head.data(), head.size());
    if (!body.empty()) copy_memory(frame.data() + head.size(), body.data(), body.size());
    return frame;
  };
  const std::lock_guard guard{send_lock_};
  if (handed_.cost() != 0) [[unlikely]]
    queue_handed();
  if (queue_.size() != 0) [[unlikely]]
    transmit_queue();
  protocol_.sending().charge(size - header_size);
  if (in_place_ == nullptr) {
    fabric::buffer frame = join();
    transmit(lane::calls, frame, true);
  } else if (begin_frame(lane::calls, size)) {
    protocol_.seal(head, static_cast<std::uint8_t>(lane::calls));
    if (!in_place_->try_inject_joined(message_engine::link_tag, head, body)) post(join());
  }
  transmit_handed();
}

std::size_t peer_link::packet_size() const {
  return fabric::detail::endpoint_access::packet_size(endpoint(), route());
}

void peer_link::flush() {
  const std::lock_guard guard{send_lock_};
  if (handed_.cost() != 0) [[unlikely]]
    queue_handed();
  transmit_queue();
}

[[gnu::noinline]] void peer_link::transmit_queue() {
  if (queue_.size() == 0) return;
  transmit(queue_lane_, queue_);
  queue_ = {};
  batch_.clear();
}

void peer_link::transmit_credit() {
  fabric::buffer frame = owner_.endpoint().buffers().take(header_size);
  transmit(lane::credit, frame);
}

void peer_link::describe_waits(std::vector<std::string>& waits) const {
  pending.describe_waits(waits);
  if (flow.waiting_for_room() != 0)
    waits.push_back(fmt::format("room on the link to rank {}", rank()));
}

}  // namespace odeon::detail
