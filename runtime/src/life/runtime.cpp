#include "odeon/runtime/runtime.hpp"

#include "life/rank.hpp"

namespace odeon {

caf::actor_system& detail::system_of(runtime& rt) noexcept {
  return rt.system();
}

int runtime::rank() const noexcept {
  return parts_.outside().rank;
}

int runtime::size() const noexcept {
  return parts_.outside().size;
}

int runtime::workers() const noexcept {
  return parts_.outside().settings.workers;
}

std::span<const std::string> runtime::args() const noexcept {
  return parts_.outside().args;
}

team& runtime::world() noexcept {
  return parts_.teams().world();
}

caf::actor_system& runtime::system() noexcept {
  return node_->engine().system();
}

persona& runtime::master() noexcept {
  return node_->master();
}

persona& runtime::scheduler() noexcept {
  return node_->scheduler_persona();
}

time_point runtime::now() const noexcept {
  return parts_.outside().time->now();
}

std::uint64_t runtime::random() noexcept {
  return parts_.random();
}

bool runtime::progress() {
  return node_->engine().progress();
}

runtime::operator detail::progress_engine&() noexcept {
  return node_->engine();
}

void runtime::sleep_start::operator()(detail::completion<void> done, bool) const {
  const time_point now = self->now();
  self->node_->timers().add(now + std::min(time, time_point::max() - now),
                            detail::timer_use::program,
                            [done = std::move(done)]() mutable { done({}); });
}

void runtime::quiesce_start::operator()(detail::completion<void> done, bool) const {
  self->master().post([&parts = self->parts_, done = std::move(done)]() mutable {
    parts.quiet().request(std::move(done));
  });
}

}  // namespace odeon
