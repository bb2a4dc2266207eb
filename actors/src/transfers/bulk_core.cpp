#include "transfers/bulk_core.hpp"

#include <fmt/format.h>

#include <mutex>

#include "caf/actor_failures.hpp"
#include "odeon/actors/detail/caf/actor_state.hpp"
#include "odeon/actors/errors.hpp"

namespace odeon {
namespace detail {

bulk_core::bulk_core(progress_engine& engine, bool sends, int rank, parked_actor actor,
                     const bulk_progress& first)
    : engine_{&engine},
      weak_engine_{engine.weak_ref()},
      sends_{sends},
      rank_{rank},
      actor_{std::move(actor)},
      progress_{first} {}

bulk_core::~bulk_core() {
  if (!ending_ || *ending_ || is_ending_heard_) return;
  if (const auto open = weak_engine_.lock()) open->report_unhandled(ending_->error());
}

std::string bulk_core::name() const {
  return fmt::format("bulk transfer {} {}", sends_ ? "to" : "from", peer_name(rank_));
}

bool bulk_core::has_ended() const {
  const std::lock_guard guard{lock_};
  return ending_.has_value();
}

bulk_progress bulk_core::progress() const {
  const std::lock_guard guard{lock_};
  return progress_;
}

void bulk_core::wait(std::uint64_t bytes, completion<std::uint64_t> done) {
  std::unique_lock guard{lock_};
  if (!ending_ && progress_.done < bytes) {
    waiters_.emplace(bytes, std::move(done));
    return;
  }
  result<std::uint64_t> outcome = progress_.done;
  if (progress_.done < bytes && !*ending_) {
    outcome = ending_->error();
    is_ending_heard_ = true;
  }
  guard.unlock();
  done(std::move(outcome));
}

void bulk_core::cancel() const {
  if (!has_ended()) send_shutdown(*caf::actor_cast<caf::abstract_actor*>(actor()));
}

void bulk_core::report(const bulk_progress& now) {
  std::unique_lock guard{lock_};
  progress_ = now;
  while (!waiters_.empty() && waiters_.begin()->first <= now.done) {
    const auto served = waiters_.extract(waiters_.begin());
    guard.unlock();
    served.mapped()(std::uint64_t{now.done});
    guard.lock();
  }
}

void bulk_core::finish(const result<>& status) {
  result<> named = status;
  if (!status)
    named = error{status.error().code(), fmt::format("{}: {}", name(), status.error().what())};
  const bool is_monitored =
      !status && has_observers(*caf::actor_cast<caf::abstract_actor*>(actor()));
  const std::shared_ptr<void> returned = std::move(borrowed_);
  std::unique_lock guard{lock_};
  ending_ = named;
  is_ending_heard_ = is_monitored;
  auto waiting = std::exchange(waiters_, {});
  guard.unlock();
  actor_.end(named ? caf::error{} : make_error(named.error()));
  for (auto& [bytes, done] : waiting) wait(bytes, std::move(done));
}

}  // namespace detail

bulk_progress bulk_transfer::progress() const {
  return core_->progress();
}

caf::actor bulk_transfer::actor() const {
  return core_->actor();
}

void bulk_transfer::cancel() const {
  core_->cancel();
}

void bulk_transfer::wait_start::operator()(detail::completion<std::uint64_t> done, bool) const {
  self->core_->wait(bytes, std::move(done));
}

detail::operation_info bulk_transfer::wait_start::about() const noexcept {
  return self->core_->about();
}

}  // namespace odeon
