#include "rank/remaining_work.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "calls/backoff.hpp"
#include "launch/setting_values.hpp"
#include "odeon/actors/detail/external/external_peer.hpp"
#include "odeon/runtime/detail/calls/remote_call.hpp"

namespace odeon::detail {

task<> remaining_work::finish(bool served, std::function<void()> on_all_returned) {
  co_await let_calls_arrive();
  const std::function<bool()> is_busy = [this] {
    const timers& pending = host_.timers();
    return pending.count(timer_use::sleep) + pending.count(timer_use::delayed) +
                   calls_.count_suspended_posts() !=
               0 ||
           awaits_server();
  };
  const std::function<task<>()> attempt = [&]() -> task<> {
    co_await waves_.ranks().barrier();
    if (!std::exchange(has_begun_, true)) {
      if (on_all_returned) on_all_returned();
      const time_point now = host_.net().time().now();
      horizon_ = served ? now : now + settings_.exit_grace;
      host_.ending().begin_finishing(horizon_);
      begin_grace();
    }
    co_await quiet_.detect(waves_, is_busy);
  };
  co_await waves_.complete(attempt);
  ++graces_ended_;
  co_await run_exit_handlers(served, is_busy);
  if (const std::vector<std::string> left = host_.ending().describe_leftovers(); !left.empty())
    host_.engine().report_unhandled(
        {errc::misuse, fmt::format("the job has ended, and would drop {}", fmt::join(left, "; "))});
}

/// These actors are told first, so that what they do as they quit still finds the others alive, and
/// the files open.
task<> remaining_work::run_exit_handlers(bool served, std::function<bool()> is_busy) {
  host_.ending().begin_dismissing();
  const std::uint64_t has_some = host_.ending().has_exit_handlers() ? 1 : 0;
  bool has_told = false;
  const std::function<task<>()> attempt = [&]() -> task<> {
    const counts<1> mine{has_some};
    const counts<1> ranks = co_await waves_.sum(mine);
    if (ranks[0] == 0) co_return;
    if (!std::exchange(has_told, true)) {
      if (!served) host_.timers().extend_horizon(host_.net().time().now() + settings_.exit_grace);
      host_.ending().dismiss_exit_handlers();
      begin_grace();
    }
    co_await quiet_.detect(waves_, is_busy);
  };
  co_await waves_.complete(attempt);
  host_.ending().begin_dismissing();
  ++graces_ended_;
}

void remaining_work::begin_grace() {
  drive(watch_grace(host_.net().time().now() + settings_.exit_grace, graces_ended_),
        [this, grace = graces_ended_](const result<>& outcome) {
          if (!outcome && grace == graces_ended_ && !host_.stopping())
            host_.engine().fail(outcome.error());
        })
      .launch(this_executor());
}

/// A server is outside the job, so nothing tells whether it is still at work on an answer.
bool remaining_work::awaits_server() const {
  return host_.net().time().now() < horizon_ &&
         std::ranges::any_of(
             host_.net().externals().all(),
             [](const link_ref& link) {
               return !external_of(*link)->terms().is_client && external_of(*link)->awaits_answer();
             });
}

/// What `app` itself has begun may take any time.
task<> remaining_work::let_calls_arrive() {
  transfer_count& transfers = host_.net().transfers();
  const auto mark = transfers.mark();
  // With a timer of the runtime's own, so that sends which nobody takes show as a deadlock.
  for (duration pause = first_pause; !transfers.all_ended_before(mark); pause = longer(pause))
    co_await host_.pause(pause, timer_use::upkeep);

  // A link keeps its order, so the answer to this call follows all that `app` sent.
  std::vector<future<>> fences;
  for (const peer_link* link : host_.net().rank_links())
    fences.push_back(begin_operation(rpc_start<do_nothing>{
        host_, link->rank(), {.name = "last message", .always_admitted = true}}));
  for (future<>& each : fences) {
    const result<> answer = co_await each.result();
    if (!answer && answer.error().code() != errc::peer_lost) throw error{answer.error()};
  }
}

task<> remaining_work::watch_grace(time_point deadline, int grace) {
  using std::chrono::milliseconds;
  const duration window =
      std::clamp<duration>(settings_.exit_grace / 4, milliseconds{20}, milliseconds{200});
  // A rank that is idle waits for a busy one to name its work, or for a silent one to be found.
  const time_point last_look = deadline + settings_.failure_timeout + std::chrono::seconds{10};
  co_await host_.pause(deadline - host_.net().time().now(), timer_use::upkeep);
  // The first look finds all that has run so far, and the second what the last timers led to.
  for (int busy_looks = 0; grace == graces_ended_;) {
    const bool is_last = host_.net().time().now() >= last_look;
    const std::vector<std::string> busy = describe_busy(is_last);
    busy_looks = busy.empty() ? 0 : busy_looks + 1;
    if (busy_looks == 3 || is_last) throw still_busy(busy);
    co_await host_.pause(window, timer_use::upkeep);
  }
}

error remaining_work::still_busy(const std::vector<std::string>& busy) const {
  return {errc::timed_out,
          fmt::format(
              "still busy {} after {}, which is exit_grace: {}", show_value(settings_.exit_grace),
              host_.ending().is_dismissing() ? "the order to quit" : "every app had returned",
              fmt::join(busy, "; "))};
}

error remaining_work::stuck_master() const {
  std::vector<std::string> busy;
  host_.ending().describe_activity(busy);
  if (busy.empty()) busy.emplace_back("a remote function or a callback that has not returned");
  return still_busy(busy);
}

std::vector<std::string> remaining_work::describe_busy(bool is_last_look) {
  std::vector<std::string> busy;
  host_.ending().describe_activity(busy);
  const traffic sums = host_.activity().count_traffic();
  const std::uint64_t moved = sums.charged + sums.arrived;
  if (std::exchange(traffic_seen_, moved) != moved) busy.emplace_back("calls or messages");
  // What only waits may be waiting for a rank that is dead, which the job would outlive.
  const bool may_wait = host_.net().settings().survives && !is_last_look;
  if (may_wait && sums.waiting_for_room != 0) return {};
  if (const std::size_t posts = calls_.count_suspended_posts(); posts != 0 && !may_wait)
    busy.push_back(fmt::format("{} posted coroutine", posts));
  if (is_last_look) host_.activity().describe_waits(busy);
  if (is_last_look && busy.empty()) busy.emplace_back("callbacks here, or another rank");
  return busy;
}

}  // namespace odeon::detail
