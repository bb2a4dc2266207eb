#include "exit_cause.hpp"

#include <algorithm>
#include <utility>

namespace odeon::command {
namespace {

// On a busy host, a dying process ends well after its links have closed. With the keeper's grace,
// this must leave a failed job under two seconds.
constexpr duration patience_for_deaths = std::chrono::seconds{1};

// An earlier abort has been sent already, so this need only outlast a descheduling.
constexpr duration patience_for_aborts = std::chrono::milliseconds{200};

}  // namespace

void exit_cause::add(failure next) {
  const duration patience = next.outlives_deaths ? patience_for_aborts : patience_for_deaths;
  end_of_patience_ = std::min(end_of_patience_, next.when + patience);
  const bool same_kind = cause_ && next.what == cause_->what;
  if (same_kind && next.rank == cause_->rank && !cause_->certain) next.when = cause_->when;
  if (!cause_ || next.what > cause_->what || (same_kind && next.when <= cause_->when))
    cause_ = std::move(next);
}

time_point exit_cause::deadline() const noexcept {
  return cause_ && cause_->certain ? cause_->when : end_of_patience_;
}

}  // namespace odeon::command
