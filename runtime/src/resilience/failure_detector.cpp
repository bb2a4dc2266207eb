#include "resilience/failure_detector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "launch/setting_values.hpp"

namespace odeon::detail {
namespace {

constexpr fabric::tag liveness_tag = 0x6f64'656f'6e00'0002;

/// The ranks of a host stand together, so that each has a watcher who sees its end at once.
std::vector<qos::liveness::member> ring_of(const roster& job) {
  std::vector<qos::liveness::member> ring(job.members.size());
  std::iota(ring.begin(), ring.end(), 0);
  std::ranges::sort(ring, {},
                    [&](std::size_t rank) { return std::pair{job.members[rank].host, rank}; });
  return ring;
}

std::string explain(qos::liveness::evidence why, duration timeout) {
  switch (why) {
    case qos::liveness::evidence::gone:
    case qos::liveness::evidence::cut_off:
      return "its link closed";
    case qos::liveness::evidence::silence:
      return fmt::format("it has not answered within failure_timeout ({})", show_value(timeout));
    case qos::liveness::evidence::never_heard:
      return fmt::format(
          "it has not answered at all within failure_timeout ({}); between hosts, that needs UDP",
          show_value(timeout));
    case qos::liveness::evidence::hearsay:
      break;
  }
  return "another rank found it dead";
}

}  // namespace

failure_detector::failure_detector(detector_endpoint detection, message_engine& net,
                                   duration timeout, std::function<void(const error&)> shut_out)
    : detection_{std::move(detection)},
      net_{net},
      timeout_{timeout},
      shut_out_{std::move(shut_out)},
      machine_{net.settings().self.id, ring_of(net.job()), net.job().key, timeout, *this} {
  detection_.endpoint->subscribe(liveness_tag, arrivals_);
}

bool failure_detector::step() {
  const time_point began = net_.time().now();
  if (timeout_ != duration::zero() && due() != time_point{} && began - due() > timeout_ / 2)
    resumed_at_ = began;
  // All that has come is read before any silence is counted.
  bool busy = false;
  for (int turn = 0; turn < 64 && detection_.endpoint->progress(); ++turn) busy = true;
  while (const std::optional<fabric::completion> event = arrivals_.pop()) {
    take(*event);
    busy = true;
  }
  std::unique_lock guard{lock_};
  const std::vector<member> doubted = std::exchange(doubts_, {});
  const std::vector<member> asked = std::exchange(to_ask_, {});
  guard.unlock();
  for (const member who : doubted) machine_.doubt(who);
  for (const member who : asked) machine_.ask_progress(who);
  const time_point now = net_.time().now();
  busy |= !doubted.empty() || !asked.empty() || machine_.due() <= now;
  machine_.tick(now);
  return busy;
}

void failure_detector::take(const fabric::completion& event) {
  if (event.kind == fabric::event::message) {
    if (const auto from = machine_.read(event.data.view())) ranks_.emplace(event.peer, *from);
  } else if (const auto known = ranks_.find(event.peer); known != ranks_.end()) {
    // Only the kernel's hang-up proves an end. A rank that has been stopped may have been shut out
    // meanwhile, so it cannot take the ends that it finds on its return for the whole story.
    const bool is_hang_up = detection_.endpoint->path_to(event.peer).is_reliable && !event.status &&
                            event.status.error().code() == errc::peer_lost;
    const bool was_away = resumed_at_ && net_.time().now() - *resumed_at_ < timeout_ / 2;
    machine_.lose(member{known->second}, is_hang_up && !was_away);
  }
}

void failure_detector::work(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [this] { detection_.endpoint->wake(); }};
  while (!stop.stop_requested())
    if (!step()) detection_.endpoint->wait(due() - net_.time().now());
}

void failure_detector::doubt(int rank, const error& cause) {
  {
    const std::lock_guard guard{lock_};
    if (std::ranges::count(doubts_, rank) == 0) doubts_.push_back(static_cast<member>(rank));
    link_failures_.try_emplace(static_cast<member>(rank), cause);
  }
  detection_.endpoint->wake();
}

bool failure_detector::has_ended(int rank) const {
  const std::lock_guard guard{lock_};
  return ended_.contains(static_cast<member>(rank));
}

std::uint32_t failure_detector::ask_progress(int rank) {
  std::unique_lock guard{lock_};
  to_ask_.push_back(static_cast<member>(rank));
  const std::uint32_t latest = progress_of_[static_cast<member>(rank)];
  guard.unlock();
  detection_.endpoint->wake();
  return latest;
}

void failure_detector::on_progress(member who, std::uint32_t count) {
  const std::lock_guard guard{lock_};
  std::uint32_t& latest = progress_of_[who];
  // Answers may be reordered or repeated.
  latest = std::max(latest, count);
}

void failure_detector::send(member to, fabric::bytes frame) {
  auto route = routes_.find(to);
  if (route == routes_.end()) {
    const result<fabric::peer_id> added =
        detection_.endpoint->add_peer((*detection_.addresses)[to]);
    if (!added) return;
    route = routes_.emplace(to, *added).first;
    ranks_.emplace(*added, to);
  }
  // A frame that cannot leave is as one that was lost on its way.
  static_cast<void>(detection_.endpoint->post_loose(route->second, liveness_tag, frame));
}

void failure_detector::on_dead(member who, qos::liveness::evidence why, bool has_ended) {
  using enum qos::liveness::evidence;
  if (has_ended) {
    const std::lock_guard guard{lock_};
    ended_.insert(who);
  }
  // The hint about UDP means nothing on one host, where a rank may stop before its first answer.
  const auto& members = net_.job().members;
  if (why == never_heard && members[who].host == members[net_.settings().self.id].host)
    why = silence;
  std::string cause = explain(why, timeout_);
  if (const std::lock_guard guard{lock_}; why == cut_off) cause = link_failures_.at(who).what();
  net_.declare_lost(static_cast<int>(who), {errc::peer_lost, cause},
                    why == silence || why == never_heard);
}

void failure_detector::on_shut_out(member by) {
  shut_out_({errc::peer_lost, fmt::format("shut out of the job: rank {} took it for dead", by)});
}

}  // namespace odeon::detail
