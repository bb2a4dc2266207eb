#include "resilience/reach_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/setting_values.hpp"

namespace odeon::detail {

reach_watch::reach_watch(message_engine& net, failure_detector& liveness, duration timeout)
    : net_{net}, liveness_{liveness}, timeout_{timeout} {
  plan_round();
}

void reach_watch::plan_round() {
  net_.run_after(timeout_ / rounds_in_a_timeout, [this] {
    run_round();
    plan_round();
  });
}

void reach_watch::run_round() {
  // Timers fire right after a poll.
  liveness_.note_progress();
  const std::map<int, suspect> earlier = std::exchange(suspects_, {});
  const std::vector<fabric::silent_peer> silent = net_.endpoint().silent_peers();
  if (silent.empty()) return;
  for (const peer_link* link : net_.rank_links()) {
    const auto now = std::ranges::find(silent, link->route(), &fabric::silent_peer::peer);
    if (now == silent.end()) continue;
    suspect next{now->since, now->tries, liveness_.ask_progress(link->rank()), 0};
    if (const auto before = earlier.find(link->rank());
        before != earlier.end() && before->second.silent_since == next.silent_since) {
      next.rounds = before->second.rounds + 1;
      // A round counts only if this rank has tried again, and the other has polled again.
      if (next.tries == before->second.tries || next.progress == before->second.progress)
        next = before->second;
    }
    suspects_.emplace(link->rank(), next);
    if (next.rounds == rounds_in_a_timeout)
      net_.endpoint().drop(
          link->route(),
          fmt::format(
              "it polls and answers pings, but {} has not reached it within failure_timeout ({})",
              net_.endpoint().transport_of(link->route()), show_value(timeout_)));
  }
}

}  // namespace odeon::detail
