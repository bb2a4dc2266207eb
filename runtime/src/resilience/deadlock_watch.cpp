#include "resilience/deadlock_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "calls/function_table.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"

namespace odeon::detail {
namespace {

/// A deadlock is reported within three of these, and an idle rank wakes this often.
constexpr duration sample_interval = std::chrono::milliseconds{250};
/// A token that does not return is followed by another after this long.
constexpr duration between_rounds = std::chrono::seconds{1};
/// A token travels as a collective's record for a team that does not exist.
constexpr std::uint64_t token_team = ~std::uint64_t{0};
constexpr const char* deadlock_heading =
    "deadlock: every rank waits for something that cannot come";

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
    if (is_at_rest(total, previous)) {
      if (total[relievable] == 0) co_await report();
      host_.activity().forgive_debts();
    }
    previous = total;
  }
}

/// The timer takes the sample, because the master is not idle while this task runs.
future<std::optional<deadlock_watch::sample>> deadlock_watch::sample_later() {
  auto [taken, done] = make_future<std::optional<sample>>();
  host_.timers().add(host_.net().time().now() + sample_interval, timer_use::upkeep,
                     [this, done = std::move(done)]() mutable { done(sample_if_stuck(nullptr)); });
  return std::move(taken);
}

std::optional<deadlock_watch::sample> deadlock_watch::sample_if_stuck(const mark_source& blocked) {
  const auto take_mark = [&] { return blocked ? blocked() : host_.activity().idle_mark(false); };
  const auto has_timers = [this] { return host_.timers().pending_for_program() != 0; };
  const std::optional<std::uint64_t> mark = take_mark();
  if (!mark || has_timers() || ask_.outside_threads() || host_.activity().settle_accounts())
    return std::nullopt;
  const traffic sums = host_.activity().count_traffic();
  if (take_mark() != mark || has_timers() || sums.busy_channels != 0) return std::nullopt;
  return sample{sums.charged, sums.arrived + sums.stalled, sums.frames_sent, sums.frames_received,
                host_.activity().count_relievable()};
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
  if (waves_.ranks().rank() == 0) host_.engine().fail({errc::deadlock, deadlock_heading + waits});
}

bool deadlock_watch::is_at_rest(const sample& total, const std::optional<sample>& previous) {
  return total == previous && total[charged] == total[arrived] &&
         total[frames_sent] == total[frames_received];
}

std::int32_t deadlock_watch::count_losses() const {
  return static_cast<std::int32_t>(
      std::ranges::count_if(host_.net().rank_links(), &peer_link::is_lost));
}

void deadlock_watch::look(const mark_source& blocked) {
  if (blocked) {
    const time_point now = host_.net().time().now();
    const std::int32_t losses = count_losses();
    const std::lock_guard guard{lock_};
    // Of several blocked ranks, only the lowest gets its token back.
    if (held_ && held_->origin > host_.rank()) held_.reset();
    if (!held_ && now >= next_round_) {
      held_ = token{
          host_.rank(), losses, last_total_, std::exchange(forgives_next_, false) ? 1U : 0U, {}};
      next_round_ = now + between_rounds;
    }
  }
  pass_token(blocked);
}

bool deadlock_watch::take_token(fabric::bytes records) {
  const qos::record record = qos::take_record(records);
  reader in{record.body};
  if (!records.empty() || record.kind != collective_record || in.read_size() != token_team)
    return false;
  token taken{};
  std::memcpy(&taken, in.take(sizeof taken).data(), sizeof taken);
  if (taken.origin == host_.rank()) {
    end_round(taken);
    return true;
  }
  if (const std::lock_guard guard{lock_}; !held_ || taken.origin <= held_->origin) held_ = taken;
  host_.timers().add(host_.net().time().now(), timer_use::upkeep, [this] { pass_token(nullptr); });
  return true;
}

void deadlock_watch::pass_token(const mark_source& blocked) {
  std::unique_lock guard{lock_};
  std::optional<token> own = std::exchange(held_, std::nullopt);
  guard.unlock();
  if (!own || stopped_) return;
  const std::optional<sample> mine = sample_if_stuck(blocked);
  if (own->losses != count_losses()) return;
  if (!mine) {
    guard.lock();
    if (!held_) held_ = own;
    return;
  }
  if (own->forgives != 0) host_.activity().forgive_debts();
  std::ranges::transform(own->total, *mine, own->total.begin(), std::plus<>{});
  message_engine& net = host_.net();
  int next = host_.rank();
  do {
    next = (next + 1) % net.settings().size;
  } while (next != host_.rank() && net.lost_link(next) != nullptr);
  if (next == host_.rank()) return end_round(*own);
  // A link that fails reports that itself.
  static_cast<void>(attempt<void>([&] {
    outgoing out{net, net.to(next), lane::probe};
    out.write_size(token_team);
    out.write(&*own, sizeof(token));
    out.send(collective_record, true);
  }));
}

void deadlock_watch::end_round(const token& returned) {
  const bool rests = is_at_rest(returned.total, returned.previous);
  if (rests && returned.total[relievable] == 0)
    return host_.engine().fail(
        {errc::deadlock, fmt::format("{}\n  rank {} waits for a message to a scoped_actor",
                                     deadlock_heading, host_.rank())});
  const std::lock_guard guard{lock_};
  forgives_next_ = rests;
  last_total_ = returned.total;
  next_round_ = {};
}

}  // namespace odeon::detail
