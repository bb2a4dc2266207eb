#include "odeon/actors/detail/network.hpp"

#include <fmt/format.h>

#include "links/frame_marks.hpp"
#include "odeon/actors/detail/guest.hpp"
#include "odeon/personas/detail/completion.hpp"

namespace odeon::detail {

network::network(fabric::endpoint& endpoint, const clock& time, const network_settings& settings,
                 frame_handler& handler, handle_table& handles,
                 std::function<void(const error&)> fail)
    : endpoint_{endpoint},
      time_{time},
      settings_{settings},
      handler_{handler},
      handles_{handles},
      fail_{std::move(fail)},
      by_rank_(static_cast<std::size_t>(settings.size)) {
  endpoint_.subscribe(link_tag, arrivals_);
}

network::~network() = default;

connection& network::open(int rank) {
  if (rank < 0 || rank >= settings_.size)
    throw error{errc::invalid_argument,
                fmt::format("there is no rank {} in a job of {}", rank, settings_.size)};
  const auto index = static_cast<std::size_t>(rank);
  const std::lock_guard guard{open_lock_};
  if (connection* known = by_rank_[index].load(std::memory_order_relaxed)) return *known;
  const roster::member& member = roster_->members[index];
  const result<fabric::peer_id> route = endpoint_.add_peer(member.address);
  if (!route)
    throw error{route.error().code(),
                fmt::format("cannot reach rank {}: {}", rank, route.error().what())};
  const qos::peer other{.id = static_cast<std::uint32_t>(rank),
                        .incarnation = member.incarnation,
                        .may = {.call = true, .any_address = true}};
  open_.push_back(
      std::make_unique<connection>(*this, link_terms{.self = settings_.self,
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

std::vector<connection*> network::connections() const {
  const std::lock_guard guard{open_lock_};
  std::vector<connection*> all;
  all.reserve(open_.size());
  for (const auto& each : open_) all.push_back(each.get());
  return all;
}

connection* network::opened_as(std::size_t ordinal) const {
  const std::lock_guard guard{open_lock_};
  return ordinal < open_.size() ? open_[ordinal].get() : nullptr;
}

[[gnu::flatten]] bool network::take_arrivals() {
  arrivals_.consume([this](fabric::completion& event) { take(event); });
  return true;
}

inline void network::take(fabric::completion& event) {
  if (event.context != nullptr) return static_cast<transfer*>(event.context)->on_completion(event);
  connection* from = proven(event.peer);
  if (from == nullptr || event.kind != fabric::event::message ||
      (event.size != 0 && event.data.data()[0] == static_cast<std::byte>(qos::frame_kind::refusal)))
    return take_from_stranger(event);
  take_proven(*from, event.data);
}

inline void network::take_proven(connection& from, fabric::buffer& frame) {
  try {
    const lane which = from.receive(frame.view());
    if (recording() != nullptr) [[unlikely]]
      mark_link_frame(*recording(), activity::receive, from.rank(), frame.view());
    if (which == lane::bulk || (from.holds_frames && which != lane::credit)) [[unlikely]]
      return carrier->hold(from, which, std::move(frame));
    take_frame(from, which, frame);
  } catch (...) {
    reject(from, to_error(std::current_exception()));
  }
}

void network::receive(connection& from, fabric::buffer& frame) {
  take_proven(from, frame);
}

[[gnu::noinline]] void network::reject(const connection& from, const error& cause) {
  if (guest* visitor = from.visitor()) return visitor->expel(cause);
  proven_[from.route()] = nullptr;
  fail_(undeliverable(from, cause));
}

void network::deliver(connection& from, lane which, fabric::buffer& frame) {
  take_frame(from, which, frame);
}

inline void network::take_frame(connection& from, lane which, fabric::buffer& frame) {
  fabric::bytes records = frame.view().subspan(sizeof(qos::frame_header));
  std::uint64_t cost = 0;
  switch (which) {
    case lane::credit:
      break;
    case lane::direct:
      while (!records.empty()) {
        const qos::record record = qos::take_record(records);
        const std::uint64_t share =
            qos::record_header_size + record.body.size() + direct_record_overhead;
        handler_.on_record(from, record, share);
        cost += share;
      }
      break;
    case lane::calls:
      cost = records.size() + call_frame_overhead;
      [[fallthrough]];
    case lane::system:
    case lane::probe:
      if (!from.may().call) reader::reject("the peer may not call functions");
      handler_.on_calls(from, std::move(frame), which == lane::calls);
      break;
    default:
      reader::reject("a frame is for an unknown lane");
  }
  from.delivered(which, cost);
}

/// The fabric says "lost peer N: WHY", where N is its own number and not the rank.
static error cause_of_loss(const fabric::completion& event) {
  std::string why = event.status.error().what();
  why.erase(0, why.find(": ") + 2);
  return {errc::peer_lost, why == "it has gone" ? "its link closed" : why};
}

/// Everything but a proven peer's data. A stranger can have its hello refused, and nothing else.
[[gnu::noinline]] void network::take_from_stranger(const fabric::completion& event) {
  const fabric::bytes frame = event.data.view();
  const auto is = [&](qos::frame_kind kind) {
    return !frame.empty() && frame[0] == static_cast<std::byte>(kind);
  };
  if (is(qos::frame_kind::hello)) {
    if (const result<> admitted = admit(event.peer, frame); !admitted)
      static_cast<void>(endpoint_.post(event.peer, link_tag, qos::write_refusal(admitted.error())));
    return;
  }
  const bool lost = event.kind == fabric::event::peer_lost;
  if (!lost && !is(qos::frame_kind::refusal)) return;
  for (const connection* link : connections()) {
    if (link->route() != event.peer) continue;
    lose(*link, lost ? cause_of_loss(event)
                     : error{errc::refused, "it refused the link: " + qos::read_refusal(frame)});
  }
}

result<> network::admit(fabric::peer_id route, fabric::bytes hello) {
  const result<qos::hello> greeting = qos::read_hello(hello, roster_->key, settings_.self);
  if (!greeting) return greeting.error();
  return attempt<void>([&] {
    connection& link = to(static_cast<int>(greeting->from));
    if (link.is_lost()) throw error{errc::refused, "it was taken for dead"};
    if (link.route() != route) throw error{errc::refused, "the hello came from another address"};
    link.accept_hello(*greeting).value();
    if (proven_.size() <= route) proven_.resize(std::size_t{route} + 1);
    proven_[route] = &link;
  });
}

void network::plan_credit_return() {
  // Rare enough to cost nothing. A sender waits this long only if its receiver sits on the rest.
  constexpr duration delay = std::chrono::milliseconds{10};
  if (credit_planned_.exchange(true)) return;
  timers->add(time_.now() + delay, timer_use::upkeep, [this] {
    // Pairs with `connection::release`: that sees no plan, or this sees its credit.
    credit_planned_.store(false);
    // With no list of them, so that steady traffic allocates nothing.
    for (std::size_t at = 0; connection* link = opened_as(at); ++at) link->return_credit();
    for (const link_ref& link : guests()) link->return_credit();
  });
}

void network::lose(const connection& link, const error& cause) noexcept {
  if (link.is_lost()) return;
  if (guest* visitor = link.visitor()) return visitor->expel(cause);
  if (settings_.survives && on_doubt) return on_doubt(link.rank(), cause);
  if (!leaving_.load())
    fail_({cause.code(), fmt::format("lost rank {}: {}", link.rank(), cause.what())});
}

void network::declare_lost(int rank, const error& cause, bool is_silent) noexcept {
  // A rank that leaves in order has sent its last words first, and they may still be on their way.
  constexpr duration last_words = std::chrono::milliseconds{100};
  const error named{cause.code(), fmt::format("lost rank {}: {}", rank, cause.what())};
  const bool leaving = leaving_.load();
  if (!settings_.survives && (is_silent ? !has_parted_.load() : !leaving)) return fail_(named);
  timers->add(time_.now() + (leaving ? last_words : duration{}), timer_use::upkeep,
              [this, rank, named] {
                if (const result<> done = attempt<void>([&] { cut_off(rank, named); }); !done)
                  fail_(done.error());
              });
}

void network::cut_off(int rank, const error& cause) {
  connection& link = to(rank);
  if (settings_.survives) {
    if (link.route() < proven_.size()) proven_[link.route()] = nullptr;
    link.lose(cause);
    handler_.on_loss(link);
  }
  endpoint_.drop(link.route(), cause.what());
}

const connection* network::lost_link(int rank) const noexcept {
  const connection* link = by_rank_[static_cast<std::size_t>(rank)].load();
  return link != nullptr && link->is_lost() ? link : nullptr;
}

}  // namespace odeon::detail
