#include "odeon/personas/persona.hpp"

#include <algorithm>
#include <thread>

#include "odeon/personas/detail/persona_core.hpp"
#include "odeon/personas/on.hpp"
#include "persona_actor.hpp"

namespace odeon {
namespace {

detail::persona_core* locked(detail::persona_core& core) {
  const detail::context& thread = detail::this_context();
  if (thread.active == &core || std::ranges::count(thread.held, &core) != 0)
    throw error{errc::misuse, "this thread already holds the persona '" + core.name() + "'"};
  while (!core.try_lock()) {
    // The scheduler's holder may be asleep with it.
    core.engine().wake_holder(core);
    std::this_thread::yield();
  }
  return &core;
}

}  // namespace

persona::persona(detail::progress_engine& runtime, std::string name)
    : core_{new detail::persona_core{runtime, std::move(name)}},
      actor_{std::make_unique<detail::persona_actor>(*core_)} {
  runtime.enrol(*core_);
}

persona::~persona() {
  core_->close();
  actor_.reset();
  core_->engine().withdraw(*core_);
}

const std::string& persona::name() const noexcept {
  return core_->name();
}

void persona::post(detail::callback function) {
  // The callback may destroy this persona before `post` returns.
  detail::retained<detail::persona_core> {
    core_
  } -> post(std::move(function));
}

persona_scope persona::try_hold() {
  return persona_scope{core_->try_lock() ? core_.get() : nullptr};
}

caf::actor persona::actor() const {
  return actor_->handle();
}

void persona::become(caf::behavior behavior) {
  actor_->become(std::move(behavior));
}

persona_scope::persona_scope(persona& target) : persona_scope{locked(target.core())} {}

persona_scope::persona_scope(detail::persona_core* locked) : held_{locked} {
  if (held_ != nullptr) held_->enter();
}

persona_scope::~persona_scope() {
  if (held_ != nullptr) held_->leave();
}

detail::persona_place::door detail::persona_place::open() const {
  return {retained<home>{&target->core()}};
}

}  // namespace odeon
