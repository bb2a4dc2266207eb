// A frame is a heading, then any number of dead members, then a signature of both.

#include "odeon/qos/detail/protocols/liveness.hpp"

#include <sodium.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace odeon::qos {
namespace {

/// With no timeout, pings only repair lost news.
constexpr duration idle_ping_interval = std::chrono::seconds{1};
/// After this many pings with no answer, the members behind a neighbour are watched too.
constexpr std::uint32_t pings_before_widening = 2;
/// Ticks at which news is offered again, in case it was lost.
constexpr int repeated_spreads = 2;
/// In a frame, it marks a dead member that has ended.
constexpr liveness::member ended_bit = 0x8000'0000;

std::uint64_t digest_of(liveness::member dead) noexcept {
  std::uint64_t bits = (dead + std::uint64_t{1}) * 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  return bits ^ bits >> 27;
}

const unsigned char* as_chars(const std::byte* data) noexcept {
  return reinterpret_cast<const unsigned char*>(data);
}

}  // namespace

struct liveness::heading {
  kind what;
  member from;
  member to;
  /// A ping's own, which its pong repeats. In a progress answer, the count.
  std::uint32_t serial;
  std::uint64_t digest;
};

liveness::liveness(member self, std::vector<member> ring, const job_key& key, duration timeout,
                   actions& owner)
    : self_{self},
      ring_{std::move(ring)},
      place_{std::ranges::find(ring_, self) - ring_.begin()},
      key_{key},
      timeout_{timeout},
      owner_{owner} {}

liveness::member liveness::at(std::ptrdiff_t distance) const noexcept {
  const std::ptrdiff_t size = std::ssize(ring_);
  return ring_[static_cast<std::size_t>((place_ + size + distance) % size)];
}

void liveness::tick(time_point now) {
  if (now < due_) return;
  const bool counts_silence = timeout_ != duration::zero();
  due_ = now + (counts_silence ? timeout_ / pings_in_a_timeout : idle_ping_interval);
  if (is_shut_out_) return;
  for (const auto& [who, state] : watched_)
    if (state.unanswered >= pings_in_a_timeout)
      declare(who, state.has_answered ? evidence::silence : evidence::never_heard);
  choose_watched();
  for (auto& [who, state] : watched_) {
    if (counts_silence) ++state.unanswered;
    send(kind::ping, who, ++serial_, false);
  }
  if (std::exchange(has_news_, false)) spreads_left_ = repeated_spreads + 1;
  if (spreads_left_ > 0) {
    --spreads_left_;
    spread();
  }
}

void liveness::choose_watched() {
  std::map<member, watch> chosen;
  for (const auto& [who, state] : watched_)
    if (state.doubted_from && !dead_.contains(who)) chosen.emplace(who, state);
  choose_on_side(1, chosen);
  choose_on_side(-1, chosen);
  watched_.swap(chosen);
}

/// Up to the first living member that answers. While none does, the reach grows fourfold with each
/// ping, so that a whole host is found dead almost as soon as one member.
void liveness::choose_on_side(int direction, std::map<member, watch>& chosen) const {
  std::size_t reach = 1;
  std::size_t taken = 0;
  for (std::ptrdiff_t distance = 1; distance < std::ssize(ring_) && taken < reach; ++distance) {
    const member next = at(direction * distance);
    if (dead_.contains(next)) continue;
    const auto known = watched_.find(next);
    const watch state = known != watched_.end() ? known->second : watch{};
    chosen.emplace(next, state);
    if (taken++ == 0 && state.unanswered >= pings_before_widening)
      reach <<= 2 * (state.unanswered - pings_before_widening + 1);
    if (state.has_answered && state.unanswered == 0) return;
  }
}

void liveness::spread() {
  std::set<member> told;
  for (std::ptrdiff_t distance = 1; distance < std::ssize(ring_); distance *= 2)
    for (const member who : {at(distance), at(-distance)})
      if (!dead_.contains(who) && !watched_.contains(who) && told.insert(who).second)
        send(kind::ping, who, ++serial_, false);
}

void liveness::send(kind what, member to, std::uint32_t serial, bool names_the_dead) {
  const heading start{what, self_, to, serial, digest_};
  const std::size_t size = sizeof start + (names_the_dead ? dead_.size() * sizeof(member) : 0);
  std::vector<std::byte> frame(size + crypto_auth_BYTES);
  std::memcpy(frame.data(), &start, sizeof start);
  auto next = dead_.begin();
  for (std::size_t at = sizeof start; at < size; at += sizeof(member), ++next) {
    const member marked = next->first | (next->second ? ended_bit : 0);
    std::memcpy(&frame[at], &marked, sizeof marked);
  }
  crypto_auth(reinterpret_cast<unsigned char*>(&frame[size]), as_chars(frame.data()), size,
              as_chars(key_.data()));
  owner_.send(to, frame);
}

std::optional<liveness::member> liveness::read(fabric::bytes frame) {
  heading said{};
  if (is_shut_out_ || frame.size() < sizeof said + crypto_auth_BYTES) return std::nullopt;
  const std::size_t size = frame.size() - crypto_auth_BYTES;
  if ((size - sizeof said) % sizeof(member) != 0 ||
      crypto_auth_verify(as_chars(&frame[size]), as_chars(frame.data()), size,
                         as_chars(key_.data())) != 0)
    return std::nullopt;
  std::memcpy(&said, frame.data(), sizeof said);
  std::vector<member> their_dead((size - sizeof said) / sizeof(member));
  std::ranges::copy(frame.subspan(sizeof said, size - sizeof said),
                    std::as_writable_bytes(std::span{their_dead}).begin());
  const auto is_stranger = [&](member marked) {
    const member who = marked & ~ended_bit;
    return who >= ring_.size() || who == said.from;
  };
  if (said.what < kind::ping || said.what > kind::progress_answer || said.to != self_ ||
      said.from == self_ || said.from >= ring_.size() ||
      std::ranges::any_of(their_dead, is_stranger))
    return std::nullopt;
  take(said, their_dead);
  return said.from;
}

void liveness::take(const heading& said, const std::vector<member>& their_dead) {
  if (dead_.contains(said.from)) {
    if (said.what == kind::ping) send(kind::news, said.from, 0, true);
    return;
  }
  if (std::ranges::any_of(their_dead,
                          [&](member marked) { return (marked & ~ended_bit) == self_; })) {
    is_shut_out_ = true;
    return owner_.on_shut_out(said.from);
  }
  if (const auto known = watched_.find(said.from); known != watched_.end()) {
    watch& state = known->second;
    state.unanswered = 0;
    state.has_answered = true;
    if (said.what == kind::pong && state.doubted_from &&
        static_cast<std::int32_t>(said.serial - *state.doubted_from) >= 0)
      declare(said.from, evidence::cut_off);
  }
  for (const member marked : their_dead)
    declare(marked & ~ended_bit, evidence::hearsay, (marked & ended_bit) != 0);
  if (said.what == kind::progress_query)
    send(kind::progress_answer, said.from, owner_.progress(), false);
  if (said.what == kind::progress_answer) owner_.on_progress(said.from, said.serial);
  const bool differ = said.digest != digest_;
  if (said.what == kind::ping) send(kind::pong, said.from, said.serial, differ);
  if (said.what == kind::pong && differ) send(kind::news, said.from, 0, true);
  follow_up();
}

void liveness::lose(member who, bool has_ended) {
  if (is_shut_out_) return;
  declare(who, evidence::gone, has_ended);
  follow_up();
}

void liveness::doubt(member who) {
  if (is_shut_out_ || who == self_ || dead_.contains(who) || watched_[who].doubted_from) return;
  watched_[who].doubted_from = ++serial_;
  send(kind::ping, who, serial_, false);
}

void liveness::ask_progress(member who) {
  if (!is_shut_out_ && !dead_.contains(who)) send(kind::progress_query, who, 0, false);
}

void liveness::declare(member who, evidence why, bool has_ended) {
  if (!dead_.emplace(who, has_ended).second) return;
  digest_ += digest_of(who);
  has_news_ = true;
  owner_.on_dead(who, why, has_ended);
}

/// News does not wait for the next tick, nor does the watch on a new neighbour.
void liveness::follow_up() {
  if (!std::exchange(has_news_, false)) return;
  choose_watched();
  for (const auto& [who, state] : watched_) send(kind::ping, who, ++serial_, false);
  spread();
  spreads_left_ = repeated_spreads;
}

}  // namespace odeon::qos
