#include "odeon/io/detail/file/call_watch.hpp"

namespace odeon::io::detail {

/// Unlike an ordinary future's state, it is owned by the program alone, and not by the operation.
class call_watch::follower final : public odeon::detail::future_state<void> {
 public:
  explicit follower(std::shared_ptr<call_watch> watch) : watch_{std::move(watch)} {
    watch_->follower_ = this;
  }
  ~follower() override {
    watch_->follower_ = nullptr;
    watch_->is_excused_ = is_observed();
    // The task of an actor that has ended is kept for as long as the file uses its memory.
    if (!is_ready() && !owner().is_abandoning()) watch_->is_dropped_ = true;
  }

 private:
  std::shared_ptr<call_watch> watch_;
};

future<> call_watch::follow(const std::shared_ptr<call_watch>& watch, future<> call) {
  using odeon::detail::future_access;
  odeon::detail::state_ptr<void> made{new follower{watch}};
  const auto pass_on = [watch, unread = odeon::detail::make_state<void>()](result<>&& outcome) {
    watch->end_wait();
    if (watch->follower_ != nullptr) return watch->follower_->expect()(std::move(outcome));
    if (!watch->is_excused_) unread->set(std::move(outcome));
  };
  future_access::when_ready(std::move(call), odeon::detail::calling<void>(pass_on));
  return future_access::wrap(std::move(made));
}

}  // namespace odeon::io::detail
