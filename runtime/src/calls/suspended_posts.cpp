#include "calls/suspended_posts.hpp"

#include <algorithm>

#include "odeon/runtime/detail/calls/remote_function.hpp"

namespace odeon::detail {
namespace {

constexpr duration shortest_hold = std::chrono::microseconds{100};
constexpr duration longest_hold = std::chrono::milliseconds{100};

}  // namespace

post_credit call_site::keep_credit(std::size_t size, bool is_surcharged) {
  std::uint64_t cost = std::exchange(owed, 0);
  if (cost == 0) kept += cost = qos::record_header_size + size;
  if (is_surcharged) {
    from.link->flow.note_surcharge(coroutine_overhead);
    cost += coroutine_overhead;
  }
  return {posts, *from.link, cost};
}

post_credit::post_credit(suspended_posts& table, peer_link& link, std::uint64_t cost)
    : table_{&table}, link_{&link}, cost_{cost}, epoch_{table.begin(link, cost)} {}

post_credit::~post_credit() {
  if (table_ != nullptr) table_->end(*link_, cost_, epoch_);
}

std::uint64_t suspended_posts::begin(const peer_link& from, std::uint64_t cost) {
  ++count_;
  std::unique_lock guard{lock_};
  const std::uint64_t epoch = epoch_;
  const bool is_nearly_full = (held_[from.rank()] += cost) >= from.credit().limits().soft / 2;
  if (next_review_ == time_point::max() || (is_nearly_full && !is_urgent_)) {
    is_urgent_ = is_nearly_full;
    stalled_since_ = host_->net().time().now();
    plan_review(guard, stalled_since_, is_nearly_full ? shortest_hold : longest_hold);
  }
  return epoch;
}

void suspended_posts::end(peer_link& from, std::uint64_t cost, std::uint64_t epoch) noexcept {
  std::unique_lock guard{lock_};
  const bool is_held = epoch == epoch_;
  if (is_held) held_[from.rank()] -= cost;
  guard.unlock();
  if (is_held) from.flow.release(cost);
  --count_;
}

void suspended_posts::plan_review(std::unique_lock<spin_lock>& guard, time_point now,
                                  duration pause) {
  const time_point due = next_review_ = now + pause;
  guard.unlock();
  host_->timers().add(due, timer_use::upkeep, [this, due, pause] { review(due, pause); });
}

void suspended_posts::review(time_point due, duration pause) {
  message_engine& net = host_->net();
  duration patience = longest_hold;
  std::uint64_t returned = 0;
  for (const peer_link* link : net.rank_links()) {
    if (link->flow.waiting_for_room() == 0) continue;
    const qos::send_credit& credit = link->credit();
    const std::uint64_t outstanding = credit.outstanding();
    returned += credit.charged() - outstanding;
    // It doubles with the overdraft, so a peer that is merely slow still holds the producer back.
    const std::uint64_t halves =
        std::clamp<std::uint64_t>(2 * outstanding / credit.limits().soft, 2, 12);
    patience = std::min(patience, shortest_hold * (1 << (halves - 2)));
  }

  const time_point now = net.time().now();
  std::unique_lock guard{lock_};
  if (due != next_review_) return;  // An earlier timer has replaced this one.
  if (std::exchange(own_credit_returned_, returned) != returned) stalled_since_ = now;
  const duration left = stalled_since_ + patience - now;
  if (left > duration::zero()) return plan_review(guard, now, std::min(2 * pause, left));
  ++epoch_;
  next_review_ = time_point::max();
  const std::map<int, std::uint64_t> freed = std::exchange(held_, {});
  guard.unlock();
  for (const auto& [rank, cost] : freed) {
    if (cost == 0) continue;
    net.to(rank).flow.release(cost);
    net.to(rank).flow.return_credit();
  }
}

}  // namespace odeon::detail
