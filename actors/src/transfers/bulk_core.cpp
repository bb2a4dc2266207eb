#include "transfers/bulk_core.hpp"

#include <fmt/format.h>

#include <mutex>

#include "caf/actor_failures.hpp"
#include "transfers/status_actor.hpp"

namespace odeon {
namespace detail {

std::shared_ptr<bulk_core> bulk_core::make(progress_engine& engine, bool sends, int rank,
                                           std::function<void(const bulk_core&)> stop) {
  auto made = std::make_shared<bulk_core>();
  made->engine_ = &engine;
  made->weak_engine_ = engine.weak_ref();
  made->borrowed_ = borrow_from_caller();
  made->sends_ = sends;
  made->rank_ = rank;
  made->stop_ = std::move(stop);
  const std::weak_ptr<bulk_core> weak = made;
  made->actor_ = make_status_actor(
      engine.system(),
      [weak] {
        const std::shared_ptr<bulk_core> alive = weak.lock();
        return caf::make_message(alive ? alive->progress() : bulk_progress{});
      },
      [weak] {
        if (const std::shared_ptr<bulk_core> alive = weak.lock()) alive->cancel();
      });
  return made;
}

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
  if (!has_ended()) stop_(*this);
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
      !status && has_observers(*caf::actor_cast<caf::abstract_actor*>(actor_));
  const std::shared_ptr<void> returned = std::move(borrowed_);
  std::unique_lock guard{lock_};
  ending_ = named;
  is_ending_heard_ = is_monitored;
  auto waiting = std::exchange(waiters_, {});
  guard.unlock();
  end_status_actor(actor_, named);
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
