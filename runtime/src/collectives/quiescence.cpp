#include "collectives/quiescence.hpp"

#include <memory>
#include <optional>

namespace odeon::detail {

void quiescence::request(on_loss rule, completion<void> done, const char* call) {
  host_.master().post([this, rule, call, done = std::move(done)]() mutable {
    requests_.push_back({rule, std::move(done), call});
    if (requests_.size() == 1) serve_next();
  });
}

void quiescence::describe_waits(std::vector<std::string>& waits) const {
  if (requests_.empty()) return;
  const char* const call = requests_.front().call;
  waits.push_back(call != nullptr ? std::string{"the other ranks in "} + call : "quiesce");
}

void quiescence::serve_next() {
  drive(serve(requests_.front().rule), [this](result<>&& status) {
    requests_.front().done(std::move(status));
    requests_.pop_front();
    if (!requests_.empty()) serve_next();
  }).launch(this_executor());
}

task<> quiescence::serve(on_loss rule) {
  // A split succeeds on all survivors or on none, so they all join the waves, or none does.
  if (rule == on_loss::fail && host_.net().settings().survives) co_await roll_call_.split(-1, 0);
  const std::function<task<>()> attempt = [this] { return detect(waves_, [] { return false; }); };
  co_await waves_.complete(attempt);
}

task<> quiescence::detect(const waves& own, std::function<bool()> is_busy) {
  std::optional<counts<2>> previous;
  for (;;) {
    const counts<2> mine = co_await sample_when_idle(is_busy);
    const counts<2> total = co_await own.sum(mine);
    if (total[0] == total[1] && total == previous) co_return;
    previous = total;
  }
}

future<counts<2>> quiescence::sample_when_idle(const std::function<bool()>& is_busy) {
  auto [sample, done] = make_future<counts<2>>();
  host_.activity().watch_idleness(
      [this, is_busy, done = std::make_shared<completion<counts<2>>>(std::move(done))] {
        if (!host_.activity().idle_mark(true)) return false;
        // Arrivals are read before the rank is seen idle and sends after, so whatever a counted
        // arrival led to is counted too.
        const traffic before = host_.activity().count_traffic();
        const std::optional<std::uint64_t> mark = host_.activity().idle_mark(true);
        const std::optional<std::uint64_t> background = host_.activity().background_mark();
        if (!mark || !background || is_busy()) return false;
        const traffic after = host_.activity().count_traffic();
        if (after.waiting_for_room != 0 || calls_.has_waiting_calls() ||
            host_.activity().idle_mark(true) != mark)
          return false;
        (*done)(counts<2>{after.charged + *background, before.arrived + *background});
        return true;
      });
  return std::move(sample);
}

}  // namespace odeon::detail
