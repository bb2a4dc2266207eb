#include "checkpoint/obligation.hpp"

namespace odeon::io::detail {

obligation::obligation(const std::shared_ptr<odeon::detail::closer_list>& closers, std::string call)
    : closers_{closers}, key_{closers->add([awaited = state_] { return await_end(awaited); })} {
  state_->call = std::move(call);
}

obligation::~obligation() {
  if (!state_ || !state_->has_begun) return;
  if (const auto closers = closers_.lock()) closers->remove(key_);
  state_->ended.land({});
}

task<> obligation::await_end(std::shared_ptr<state> awaited) {
  if (!awaited->has_begun)
    throw error{errc::misuse, awaited->call + ": it never ran, since nothing awaited its task"};
  auto made = odeon::detail::make_future<void>();
  awaited->ended.notify(std::move(made.second));
  co_await made.first;
}

}  // namespace odeon::io::detail
