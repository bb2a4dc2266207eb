#include "odeon/qos/detail/protocols/credit.hpp"

#include <algorithm>

namespace odeon::qos {
namespace {

/// Longer than a healthy peer takes to return a quarter of the soft limit.
constexpr duration first_wait = std::chrono::microseconds{100};

/// With these, debt reaches the hard limit only after half an hour without any credit.
constexpr std::uint64_t doublings = 24;

}  // namespace

bool send_credit::relieve(time_point now) noexcept {
  if (relieved_at_charge_) {
    const std::uint64_t spent = charged() - *relieved_at_charge_;
    if (spent <= limits_.soft / 2) return true;
    debt_ += spent;
    relieved_at_charge_.reset();
    stalled_since_.reset();
  }
  const std::uint64_t returned = returned_.load(std::memory_order_acquire);
  if (!stalled_since_ || returned != returned_when_stalled_) {
    debt_ -= std::min(debt_, returned - returned_when_stalled_);
    returned_when_stalled_ = returned;
    stalled_since_ = now;
  }
  const std::uint64_t steps = std::min(doublings, debt_ / (limits_.hard / doublings + 1));
  if (now - *stalled_since_ < first_wait * (std::int64_t{1} << steps)) return false;
  relieved_at_charge_ = charged();
  return true;
}

}  // namespace odeon::qos
