#include "file/landing.hpp"

#include "odeon/io/ticket.hpp"

namespace odeon::io {

void detail::landing::notify(completion<void> done) {
  is_heard_ = true;
  std::unique_lock guard{lock_};
  if (!outcome_) return waiting_.push_back(std::move(done));
  result<> known = *outcome_;
  guard.unlock();
  done(std::move(known));
}

void detail::landing::land(const result<>& outcome) {
  std::unique_lock guard{lock_};
  if (outcome_) return;
  outcome_ = outcome;
  std::vector<completion<void>> all = std::move(waiting_);
  guard.unlock();
  for (completion<void>& each : all) each(result<>{outcome});
}

ticket::operator future<>() const {
  auto [outcome, done] = odeon::detail::make_future<void>();
  state_->notify(std::move(done));
  return std::move(outcome);
}

}  // namespace odeon::io
