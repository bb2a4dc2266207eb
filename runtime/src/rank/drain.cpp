#include <atomic>
#include <memory>

#include "odeon/personas/detail/execution/idling.hpp"
#include "odeon/runtime/runtime.hpp"

namespace odeon {
namespace {

/// Learns that all which was sent so far has arrived, from an answer on each link.
class fence final : detail::receiver<void> {
 public:
  /// The flag is set by the poller.
  static std::shared_ptr<std::atomic<bool>> send(detail::actor_rank& host) {
    auto* const answered = new fence;
    std::shared_ptr<std::atomic<bool>> flag = answered->flag_;
    auto* const answers = new detail::tally{detail::completion<void>{*answered}};
    for (const detail::peer_link* link : host.net().rank_links())
      detail::rpc_start<detail::do_nothing>{
          host, {link->rank(), place::scheduler}, {"drain", true}}(answers->expect<void>(), false);
    answers->complete({});
    return flag;
  }

 private:
  void complete(result<>&&) noexcept override {
    flag_->store(true);
    delete this;
  }

  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

void runtime::drain() {
  detail::message_engine& net = actors_->net();
  // Other threads may keep the endpoint from ever being empty, so a long wait also asks the peers.
  std::optional<time_point> fence_due;
  const auto mark = net.transfers().mark();
  std::shared_ptr<std::atomic<bool>> arrived;
  while (!actors_->stopping()) {
    const bool busy = actors_->poll_network();
    if (net.transfers().all_ended_before(mark) &&
        (net.endpoint().is_flushed() || (arrived && *arrived)))
      return;
    if (!fence_due) fence_due = net.time().now() + std::chrono::milliseconds{5};
    if (!arrived && net.time().now() >= *fence_due) arrived = fence::send(*actors_);
    if (!busy) detail::give_way();
  }
}

}  // namespace odeon
