#include "odeon/runtime/runtime.hpp"

#include <algorithm>

#include "memory/global_memory.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/personas/on.hpp"
#include "rank/rank.hpp"

namespace odeon {

caf::actor_system& detail::system_of(runtime& rt) noexcept {
  return rt.system();
}

runtime::~runtime() {
  embedding_.reset();
}

void runtime::attach(detail::rank& parts) {
  parts_ = &parts;
  host_ = actors_ = &parts.host();
  services_ = &parts.services();
  arrays_ = &parts.arrays();
  tasks_ = {&parts.tasks(), nullptr};
  memory_ = std::make_shared<detail::global_memory>(
      *actors_, parts.outside().settings.global_memory, parts.outside().localise);
}

void runtime::detach() noexcept {
  memory_.reset();
}

int runtime::rank() const noexcept {
  return parts_->outside().rank;
}

int runtime::size() const noexcept {
  return parts_->outside().size;
}

int runtime::workers() const noexcept {
  return parts_->outside().settings.workers;
}

int runtime::this_worker() const noexcept {
  return parts_->tasks().this_worker();
}

std::span<const std::string> runtime::args() const noexcept {
  return parts_->outside().args;
}

std::vector<int> runtime::lost_ranks() const {
  std::vector<int> lost;
  for (const detail::peer_link* link : actors_->net().rank_links())
    if (link->is_lost()) lost.push_back(link->rank());
  std::ranges::sort(lost);
  return lost;
}

std::vector<int> runtime::unreachable_ranks() const {
  std::vector<int> lost = lost_ranks();
  if (const detail::failure_detector* const watch = parts_->detector())
    std::erase_if(lost, [watch](int other) { return watch->has_ended(other); });
  return lost;
}

const config& runtime::settings() const noexcept {
  return parts_->outside().settings;
}

team& runtime::world() noexcept {
  return parts_->teams().world();
}

team& runtime::local_team() {
  return parts_->teams().local();
}

caf::actor_system& runtime::system() noexcept {
  return actors_->engine().system();
}

persona& runtime::master() noexcept {
  return actors_->master();
}

persona& runtime::scheduler() noexcept {
  return actors_->scheduler_persona();
}

time_point runtime::now() const noexcept {
  return parts_->outside().time->now();
}

std::uint64_t runtime::random() noexcept {
  return parts_->random();
}

void runtime::release_master() {
  const detail::context& thread = detail::this_context();
  if (thread.called_back || !master().core().held_by(thread))
    detail::throw_misuse("release_master() is for the thread that holds it, outside any callback");
  master().core().leave();
}

bool runtime::progress(progress_level level) {
  return level == progress_level::network ? actors_->poll_network() : actors_->engine().progress();
}

runtime::operator detail::progress_engine&() noexcept {
  return actors_->engine();
}

void runtime::start_sleep(duration time, bool gives_future, detail::completion<void> done) {
  const time_point from = now();
  // One that may end early outlives this call.
  detail::receiver<void>* const guard = done->may_end_early() ? done.operator->() : nullptr;
  detail::timers& timers = actors_->timers();
  const time_point due = from + std::min(time, time_point::max() - from);
  // A task inside an actor may end with its actor, so its sleep counts as a message to that actor.
  const bool holds_a_task = gives_future && detail::this_executor().is_persona();
  const detail::timer_use use = due == time_point::max() ? detail::timer_use::program
                                : holds_a_task           ? detail::timer_use::sleep
                                                         : detail::timer_use::delayed;
  const detail::timers::id timer =
      timers.add(due, use, [done = std::move(done)]() mutable { done({}); });
  if (guard != nullptr) guard->on_early_end([&timers, timer] { timers.cancel(timer); });
}

void runtime::start_quiescing(detail::completion<void> done) {
  actors_->activity().ignore_this_thread();
  parts_->quiet().request(detail::quiescence::on_loss::go_on, std::move(done));
}

}  // namespace odeon
