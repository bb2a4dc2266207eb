#include "life/deadlock_watch.hpp"

#include <fmt/format.h>

namespace odeon::detail {
namespace {

/// A deadlock is reported within three of these, and an idle rank wakes this often.
constexpr duration sample_interval = std::chrono::milliseconds{250};

}  // namespace

task<> deadlock_watch::watch() {
  // A rank whose last wave succeeded finds the next one failed, and so comes to regroup too.
  for (;;) {
    const future<> watched = start(watch_until_loss());
    const result<> outcome = co_await watched.result();
    if (!waves::is_loss(outcome)) co_return;
    co_await waves_.regroup(true);
  }
}

task<> deadlock_watch::watch_until_loss() {
  std::optional<sample> previous;
  while (!stopped_) {
    const std::optional<sample> mine = co_await sample_later();
    if (!mine || stopped_) continue;
    const sample total = co_await waves_.sum(*mine);
    if (total == previous && total[charged] == total[arrived] &&
        total[frames_sent] == total[frames_received]) {
      if (total[relievable] == 0) co_await report();
      host_.forgive_debts();
    }
    previous = total;
  }
}

/// The timer takes the sample, because the master is not idle while this task runs.
future<std::optional<deadlock_watch::sample>> deadlock_watch::sample_later() {
  auto [taken, done] = make_future<std::optional<sample>>();
  host_.timers().add(host_.net().time().now() + sample_interval, timer_use::upkeep,
                     [this, done = std::move(done)]() mutable { done(sample_if_stuck()); });
  return std::move(taken);
}

std::optional<deadlock_watch::sample> deadlock_watch::sample_if_stuck() {
  const auto has_timers = [this] { return host_.timers().pending_for_program() != 0; };
  const std::optional<std::uint64_t> mark = host_.idle_mark(false);
  if (!mark || has_timers() || ask_.outside_threads() || host_.settle_accounts())
    return std::nullopt;
  const traffic sums = host_.count_traffic();
  if (host_.idle_mark(false) != mark || has_timers() || sums.busy_channels != 0)
    return std::nullopt;
  return sample{sums.charged, sums.arrived + sums.stalled, sums.frames_sent, sums.frames_received,
                host_.count_relievable()};
}

task<> deadlock_watch::report() {
  const std::string mine = fmt::format("\n  rank {} {}", host_.rank(), ask_.describe());
  const auto join = [](std::string lower, const std::string& higher) {
    constexpr std::size_t longest = 2000;
    constexpr std::string_view cut = "\n  ...";
    if (lower.ends_with(cut)) return lower;
    return lower.append(lower.size() > longest ? cut : higher);
  };
  const std::string waits = co_await waves_.ranks().allreduce(mine, join);
  // The other ranks wait to be ended, so that the report is printed once.
  if (waves_.ranks().rank() == 0)
    host_.engine().fail(
        {errc::deadlock, "deadlock: every rank waits for something that cannot come" + waits});
}

}  // namespace odeon::detail
