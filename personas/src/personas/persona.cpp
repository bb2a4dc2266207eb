#include "odeon/personas/persona.hpp"

#include <caf/actor.hpp>
#include <caf/behavior.hpp>

#include "odeon/personas/detail/personas/persona_actor.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/personas/on.hpp"

namespace odeon {
namespace {

detail::persona_core* locked(detail::persona_core& core) {
  const detail::context& thread = detail::this_context();
  if (thread.active == &core || core.held_by(thread))
    throw error{errc::misuse, "this thread already holds the persona '" + core.name() + "'"};
  core.lock();
  return &core;
}

}  // namespace

persona::persona(detail::progress_engine& runtime, std::string name)
    : core_{new detail::persona_core{runtime, std::move(name), *this}} {
  runtime.enrol(*core_);
}

persona::~persona() {
  if ((core_->has_unrun_post() || (actor_ && actor_->has_one_way_mail())) &&
      !detail::is_unwinding())
    core_->report_unhandled(
        {errc::misuse, "the persona '" + name() +
                           "' was destroyed before it had taken all that was posted to it"});
  core_->close();
  actor_.reset();
  core_->engine().withdraw(*core_);
}

const std::string& persona::name() const noexcept {
  return core_->name();
}

void persona::post(detail::callback function) {
  core_->mark_next_post();
  core_->post(std::move(function));
}

void persona::post_call(detail::callback call) {
  core_->post(std::move(call));
}

persona_scope persona::try_hold() {
  return persona_scope{core_->try_lock() ? core_.get() : nullptr};
}

bool persona::is_held_here() const {
  const detail::context& thread = detail::this_context();
  return thread.active == core_.get() || core_->held_by(thread);
}

detail::persona_actor& persona::own_actor() const {
  const std::lock_guard guard{actor_lock_};
  if (!actor_) actor_ = core_->engine().make_actor_of(*core_);
  return *actor_;
}

caf::actor persona::actor() const {
  return own_actor().handle();
}

void persona::become(caf::behavior behavior) {
  own_actor().become(std::move(behavior));
}

detail::operation_info persona::call_start::about() const noexcept {
  return {&target.core_->engine(), "call"};
}

persona& default_persona() {
  return detail::this_context().default_persona();
}

persona& current_persona() {
  detail::executor& executor = detail::this_executor();
  if (!executor.is_persona()) detail::throw_misuse("a task inside an actor has no persona");
  return static_cast<detail::persona_core&>(executor).face();
}

persona_scope::persona_scope(persona& target) : persona_scope{locked(target.core())} {}

persona_scope::persona_scope(detail::persona_core* locked)
    : held_{locked}, thread_{&detail::this_context()} {
  if (held_ != nullptr) held_->enter();
}

persona_scope::~persona_scope() {
  // `release_master` may have let go already.
  if (held_ != nullptr && held_->held_by(*thread_)) held_->leave();
}

detail::persona_place::inlet detail::persona_place::open() const {
  return {retained<executor>{&target->core()}};
}

}  // namespace odeon
