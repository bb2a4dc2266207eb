#include "odeon/qos/detail/engine/message_engine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/detail/base/attempt.hpp"
#include "odeon/qos/detail/engine/frame_marks.hpp"

namespace odeon::detail {

message_engine::message_engine(fabric::endpoint& endpoint, const clock& time,
                               const network_settings& settings, engine_host& host,
                               handle_table& handles, std::function<void(const error&)> fail)
    : endpoint_{endpoint},
      time_{time},
      settings_{settings},
      host_{host},
      handles_{handles},
      fail_{std::move(fail)},
      by_rank_(static_cast<std::size_t>(settings.size)) {
  handlers_.fill([](peer_link&, const qos::record&, std::uint64_t) {
    reader::reject("a record is of an unknown kind");
  });
  for (const std::uint32_t kind : {value_reply, error_reply})
    set_handler(kind, [](peer_link& from, const qos::record& reply, std::uint64_t cost) {
      from.pending.take_reply(reply, from.attached);
      from.flow.release(cost);
    });
  endpoint_.subscribe(link_tag, arrivals_);
  fabric::detail::endpoint_access::read_in_place(endpoint_, link_tag, *this);
}

message_engine::~message_engine() = default;

peer_link& message_engine::open(int rank) {
  if (rank < 0 || rank >= settings_.size)
    throw error{errc::invalid_argument,
                fmt::format("there is no rank {} in a job of {}", rank, settings_.size)};
  const auto index = static_cast<std::size_t>(rank);
  const std::lock_guard guard{open_lock_};
  if (peer_link* known = by_rank_[index].load(std::memory_order_relaxed)) return *known;
  const roster::member& member = roster_->members[index];
  const result<fabric::peer_id> route = endpoint_.add_peer(member.address);
  if (!route)
    throw error{route.error().code(),
                fmt::format("cannot reach rank {}: {}", rank, route.error().what())};
  const qos::peer other{.id = static_cast<std::uint32_t>(rank),
                        .incarnation = member.incarnation,
                        .may = {.call = true, .any_address = true}};
  open_.push_back(
      std::make_unique<peer_link>(*this, link_terms{.self = settings_.self,
                                                    .other = other,
                                                    .key = &roster_->key,
                                                    .limits = settings_.limits,
                                                    .max_message = settings_.max_message,
                                                    .endpoint = &endpoint_,
                                                    .route = *route,
                                                    .handles = &handles_,
                                                    .number = rank,
                                                    .ordinal = open_.size()}));
  by_rank_[index].store(open_.back().get(), std::memory_order_release);
  return *open_.back();
}

std::vector<peer_link*> message_engine::rank_links() const {
  const std::lock_guard guard{open_lock_};
  std::vector<peer_link*> all;
  all.reserve(open_.size());
  for (const auto& each : open_) all.push_back(each.get());
  return all;
}

void message_engine::wait(duration timeout) {
  // A timer that drops an external peer completes its transfers, after the poll that would have
  // seen them.
  if (!arrivals_.empty()) return;
  endpoint_.wait(timeout, externals_.endpoints());
}

link_totals message_engine::totals() const {
  link_totals sum = externals_.totals();
  for (const peer_link* link : rank_links()) sum.add(*link);
  return sum;
}

peer_link* message_engine::opened_as(std::size_t ordinal) const {
  const std::lock_guard guard{open_lock_};
  return ordinal < open_.size() ? open_[ordinal].get() : nullptr;
}

bool message_engine::try_read(fabric::peer_id route, fabric::bytes frame) noexcept {
  peer_link* const from = proven(route);
  const auto serve = [&](fabric::bytes records) { return serve_in_place(*from, records); };
  if (from == nullptr || recording() != nullptr || !serve_in_place ||
      !try_serve(*from, frame, serve))
    return false;
  if (served_.empty() || served_.back().first != from) served_.emplace_back(from, 0);
  served_.back().second += cost_of_calls(frame.size());
  return true;
}

[[gnu::noinline]] void message_engine::release_served() {
  for (const auto& [from, cost] : served_) finish_serving(*from, cost);
  served_.clear();
}

[[gnu::flatten]] bool message_engine::take_arrivals() {
  if (!served_.empty()) [[unlikely]]
    release_served();
  arrivals_.consume([this](fabric::completion& event) { take(event); });
  return true;
}

[[gnu::flatten]] void message_engine::take_short(const fabric::detail::short_message& frame) {
  take_message(frame.peer, frame.view(), nullptr);
}

/// The fabric says "lost peer N: WHY", where N is its own number and not the rank.
[[gnu::noinline]] static error cause_of_loss(const fabric::completion& event) {
  std::string why = event.status.error().what();
  why.erase(0, why.find(": ") + 2);
  return {errc::peer_lost, why == "it has gone" ? "its link closed" : why};
}

inline void message_engine::take(fabric::completion& event) {
  if (event.context != nullptr) return static_cast<transfer*>(event.context)->on_completion(event);
  if (event.kind == fabric::event::peer_lost) return lose_route(event.peer, cause_of_loss(event));
  if (event.kind == fabric::event::message)
    take_message(event.peer, event.data.view(), &event.data);
}

inline void message_engine::take_message(fabric::peer_id route, fabric::bytes frame,
                                         fabric::buffer* owner) {
  peer_link* const from = proven(route);
  if (from == nullptr ||
      (!frame.empty() && frame[0] == static_cast<std::byte>(qos::frame_kind::refusal))) [[unlikely]]
    return take_from_stranger(route, frame);
  take_proven(*from, frame, owner);
}

inline void message_engine::take_proven(peer_link& from, fabric::bytes frame,
                                        fabric::buffer* owner) {
  try {
    const auto which = static_cast<lane>(from.protocol_.accept(frame));
    from.note_frame(which, frame.size());
    from.flow.pass_on_credit();
    if (recording() != nullptr) [[unlikely]]
      mark_link_frame(*recording(), activity::receive, from.rank(), frame);
    if (which == lane::bulk || (from.holds_frames && which != lane::credit)) [[unlikely]]
      return carrier->hold(from, which, keep(frame, owner));
    take_frame(from, which, frame, owner);
  } catch (...) {
    reject(from, to_error(std::current_exception()));
  }
}

[[gnu::noinline]] fabric::buffer message_engine::keep(fabric::bytes frame, fabric::buffer* owner) {
  return owner != nullptr ? std::move(*owner) : endpoint_.buffers().copy(frame);
}

void message_engine::receive(peer_link& from, fabric::buffer& frame) {
  take_proven(from, frame.view(), &frame);
}

[[gnu::noinline]] void message_engine::reject(const peer_link& from, const error& cause) {
  if (external_end* external = from.external()) return external->expel(cause);
  proven_[from.route()] = nullptr;
  fail_(undeliverable(from, cause));
}

void message_engine::deliver(peer_link& from, lane which, fabric::buffer& frame,
                             attachment_list&& attached) {
  if (attached.empty()) return take_frame(from, which, frame.view(), &frame);
  const fabric::bytes records = frame.view().subspan(sizeof(qos::frame_header));
  fabric::bytes rest = records;
  qos::take_record(rest);
  if (!rest.empty() || (which != lane::calls && which != lane::direct))
    reader::reject("attachments belong to no one message");
  const std::size_t size = bytes_in(attached);
  from.attached = std::move(attached);
  const auto clear = [](attachment_list* left) { left->clear(); };
  const std::unique_ptr<attachment_list, decltype(clear)> until_taken{&from.attached, clear};
  if (which == lane::direct) return take_records(from, records, size);
  take_frame(from, which, frame.view(), &frame);
  count_up(from.counts.arrived, size);
}

inline void message_engine::take_frame(peer_link& from, lane which, fabric::bytes frame,
                                       fabric::buffer* owner) {
  const fabric::bytes records = frame.subspan(sizeof(qos::frame_header));
  if (which == lane::calls || which == lane::system || which == lane::probe) {
    if (!from.may().call) reader::reject("the peer may not call functions");
    host_.on_calls(from, keep(frame, owner), which == lane::calls);
    return from.note_delivered(which, which == lane::calls ? cost_of_calls(frame.size()) : 0);
  }
  if (which == lane::direct) return take_records(from, records);
  if (which != lane::credit) reader::reject("a frame is for an unknown lane");
  from.note_delivered(which, 0);
}

[[gnu::noinline]] void message_engine::take_records(peer_link& from, fabric::bytes records,
                                                    std::size_t attached_bytes) {
  std::uint64_t cost = 0;
  while (!records.empty()) {
    const qos::record record = qos::take_record(records);
    const std::uint64_t share =
        qos::record_header_size + record.body.size() + attached_bytes + direct_record_overhead;
    from.external() != nullptr ? from.external()->on_record(record, share)
                               : handlers_[std::min(record.kind, any_call)](from, record, share);
    cost += share;
  }
  from.note_delivered(lane::direct, cost);
}

/// Everything but a proven peer's data. A stranger can have its hello refused, and nothing else.
[[gnu::noinline]] void message_engine::take_from_stranger(fabric::peer_id route,
                                                          fabric::bytes frame) {
  const auto is = [&](qos::frame_kind kind) {
    return !frame.empty() && frame[0] == static_cast<std::byte>(kind);
  };
  if (is(qos::frame_kind::hello)) {
    if (const result<> admitted = admit(route, frame); !admitted)
      static_cast<void>(endpoint_.post(route, link_tag, qos::write_refusal(admitted.error())));
  } else if (is(qos::frame_kind::refusal)) {
    lose_route(route, {errc::refused, "it refused the link: " + qos::read_refusal(frame)});
  }
}

[[gnu::noinline]] void message_engine::lose_route(fabric::peer_id route, const error& cause) {
  for (const peer_link* link : rank_links())
    if (link->route() == route) lose(*link, cause);
}

result<> message_engine::admit(fabric::peer_id route, fabric::bytes hello) {
  const result<qos::hello> greeting = qos::read_hello(hello, roster_->key, settings_.self);
  if (!greeting) return greeting.error();
  return attempt<void>([&] {
    peer_link& link = to(static_cast<int>(greeting->from));
    if (link.is_lost()) throw error{errc::refused, "it was taken for dead"};
    if (link.route() != route) throw error{errc::refused, "the hello came from another address"};
    link.accept_hello(*greeting).value();
    if (proven_.size() <= route) proven_.resize(std::size_t{route} + 1);
    proven_[route] = &link;
  });
}

void message_engine::plan_credit_return() {
  // Rare enough to cost nothing. A sender waits this long only if its receiver sits on the rest.
  constexpr duration delay = std::chrono::milliseconds{10};
  if (credit_planned_.exchange(true)) return;
  run_after(delay, [this] {
    // Pairs with `link_flow::release`: that sees no plan, or this sees its credit.
    credit_planned_.store(false);
    // With no list of them, so that steady traffic allocates nothing.
    for (std::size_t at = 0; peer_link* link = opened_as(at); ++at) {
      link->flow.return_credit();
      link->flow.pass_on_credit();
    }
    for (const link_ref& link : externals().all()) link->flow.return_credit();
  });
}

void message_engine::lose(const peer_link& link, const error& cause) noexcept {
  if (link.is_lost()) return;
  if (external_end* external = link.external()) return external->expel(cause);
  if (settings_.survives && on_doubt) return on_doubt(link.rank(), cause);
  if (!leaving_.load())
    fail_({cause.code(), fmt::format("lost rank {}: {}", link.rank(), cause.what())});
}

void message_engine::declare_lost(int rank, const error& cause, bool is_silent) noexcept {
  // A rank that leaves in order has sent its last words first, and they may still be on their way.
  constexpr duration last_words = std::chrono::milliseconds{100};
  const error named{cause.code(), fmt::format("lost rank {}: {}", rank, cause.what())};
  const bool leaving = leaving_.load();
  if (!settings_.survives && (is_silent ? !has_parted_.load() : !leaving)) return fail_(named);
  if (!leaving) return host_.on_death(rank, named);
  run_after(last_words, [this, rank, named] { host_.on_death(rank, named); });
}

void message_engine::cut_off(int rank, const error& cause) {
  peer_link& link = to(rank);
  if (settings_.survives) {
    if (link.route() < proven_.size()) proven_[link.route()] = nullptr;
    link.lose(cause);
    host_.on_loss(link);
  }
  endpoint_.drop(link.route(), cause.what());
}

const peer_link* message_engine::lost_link(int rank) const noexcept {
  const peer_link* link = by_rank_[static_cast<std::size_t>(rank)].load();
  return link != nullptr && link->is_lost() ? link : nullptr;
}

}  // namespace odeon::detail
