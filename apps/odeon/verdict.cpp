#include "verdict.hpp"

#include <utility>

namespace odeon::command {
namespace {

// On a busy host, a dying process ends well after its links have closed. With the keeper's grace,
// this must leave a failed job under two seconds.
constexpr duration patience = std::chrono::seconds{1};

}  // namespace

void verdict::add(failure next) {
  const bool same_kind = cause_ && next.what == cause_->what;
  if (same_kind && next.rank == cause_->rank && !cause_->certain) next.when = cause_->when;
  if (!cause_ || next.what > cause_->what || (same_kind && next.when <= cause_->when))
    cause_ = std::move(next);
}

time_point verdict::deadline() const noexcept {
  if (!cause_) return time_point::max();
  return cause_->certain ? cause_->when : cause_->when + patience;
}

}  // namespace odeon::command
