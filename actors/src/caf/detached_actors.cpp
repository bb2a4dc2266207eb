#include "caf/detached_actors.hpp"

#include <unistd.h>

#include <algorithm>
#include <caf/detail/set_thread_name.hpp>
#include <condition_variable>
#include <thread>

#include "caf/actor_turn.hpp"
#include "odeon/personas/detail/futures/completion.hpp"

namespace odeon::detail {

/// Under the table's lock.
struct detached_actors::thread_slot {
  std::condition_variable bell;
  /// With the reference that CAF has added for the scheduler.
  caf::scheduled_actor* runnable = nullptr;
  /// The kernel's id of the thread while that waits, and otherwise 0.
  int parked_thread = 0;
  bool is_over = false;

  void end() {
    is_over = true;
    bell.notify_one();
  }
};

class detached_actors::end_notice final : public bookkeeping {
 public:
  end_notice(std::shared_ptr<table> known, caf::actor_id actor) noexcept
      : table_{std::move(known)}, actor_{actor} {}

  void actor_exited(const caf::error&, caf::execution_unit*) override {
    const std::lock_guard guard{table_->lock};
    if (const auto found = table_->slots.extract(actor_)) found.mapped()->end();
  }

 private:
  std::shared_ptr<table> table_;
  caf::actor_id actor_;
};

void detached_actors::adopt(caf::scheduled_actor& actor) {
  // CAF now gives the actor to the scheduler whenever it can run.
  actor.unsetf(caf::abstract_actor::is_detached_flag);
  actor.setf(actor_flags::own_thread);
  // With something in its mailbox, even a `lazy_init` actor starts at once, as a detached one does.
  detail::wake(actor);
  const auto slot = std::make_shared<thread_slot>();
  caf::actor_system& system = actor.home_system();
  std::thread{[this, slot, &system] {
    caf::detail::set_thread_name("caf.actor");
    system.thread_started();
    if (const result<> ran = attempt<void>([&] { run(*slot); }); !ran)
      host_.runner().fail(ran.error());
    system.thread_terminates();
    count_.fetch_sub(1);
    system.dec_detached_threads();
  }}.detach();
  // The thread cannot end before its slot is in the table.
  system.inc_detached_threads();
  count_.fetch_add(1);
  actor.attach(std::make_unique<end_notice>(table_, actor.id()));
  const std::lock_guard guard{table_->lock};
  table_->slots.emplace(actor.id(), slot);
}

void detached_actors::run(thread_slot& slot) {
  request_tracker requests{host_.unanswered()};
  caf::mailbox_element* message = nullptr;
  for (std::unique_lock guard{table_->lock};; guard.lock()) {
    slot.parked_thread = slot.runnable == nullptr ? ::gettid() : 0;
    slot.bell.wait(guard, [&] { return slot.runnable != nullptr || slot.is_over; });
    caf::scheduled_actor* const actor = std::exchange(slot.runnable, nullptr);
    if (actor == nullptr) return;
    guard.unlock();
    actor_turn{*actor, host_, requests, message}.run([] { return false; });
    caf::intrusive_ptr_release(actor->ctrl());
  }
}

bool detached_actors::wake_if_known(caf::resumable& job) {
  if (job.subtype() != caf::resumable::scheduled_actor) return false;
  auto& actor = static_cast<caf::scheduled_actor&>(job);
  if (!actor.getf(actor_flags::own_thread)) return false;
  const std::lock_guard guard{table_->lock};
  const auto found = table_->slots.find(actor.id());
  if (found == table_->slots.end()) return false;
  thread_slot& slot = *found->second;
  turns_.fetch_add(1);
  slot.runnable = &actor;
  slot.parked_thread = 0;
  slot.bell.notify_one();
  return true;
}

std::size_t detached_actors::count_running() const {
  const std::lock_guard guard{table_->lock};
  return static_cast<std::size_t>(std::ranges::count_if(
      table_->slots, [](const auto& each) { return each.second->parked_thread == 0; }));
}

bool detached_actors::is_parked(int thread_id) const {
  const std::lock_guard guard{table_->lock};
  return std::ranges::any_of(
      table_->slots, [&](const auto& each) { return each.second->parked_thread == thread_id; });
}

void detached_actors::close() {
  const std::lock_guard guard{table_->lock};
  for (const auto& [actor, slot] : std::exchange(table_->slots, {})) slot->end();
}

}  // namespace odeon::detail
