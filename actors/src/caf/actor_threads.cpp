#include "caf/actor_threads.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/blocking_actor.hpp>
#include <utility>

#include "caf/thread_state.hpp"
#include "odeon/fabric/error.hpp"

namespace odeon::detail {
namespace {

std::uint64_t cpu_nanoseconds(clockid_t thread) {
  timespec used{};
  check(::clock_gettime(thread, &used) == 0, "a thread that lives has a CPU clock");
  return static_cast<std::uint64_t>((used.tv_sec * 1'000'000'000) + used.tv_nsec);
}

}  // namespace

void actor_threads::thread_started() {
  clockid_t cpu_clock{};
  check(::pthread_getcpuclockid(::pthread_self(), &cpu_clock) == 0, "a thread has a CPU clock");
  const std::lock_guard guard{lock_};
  threads_.emplace(::gettid(), cpu_clock);
}

void actor_threads::thread_terminates() {
  ignore_this_thread();
  const std::lock_guard guard{lock_};
  threads_.erase(::gettid());
}

void actor_threads::ignore_this_thread() {
  if (system_->detached_actors() == 0) return;
  const std::lock_guard guard{lock_};
  if (const auto found = threads_.find(::gettid()); found != threads_.end() && found->second)
    retired_nanoseconds_ += cpu_nanoseconds(*std::exchange(found->second, std::nullopt));
}

void actor_threads::add_blocking(caf::local_actor& actor) {
  const std::lock_guard guard{lock_};
  std::erase_if(blocking_, [](const auto& each) { return each->strong_refs.load() == 0; });
  blocking_.emplace_back(actor.ctrl());
}

std::size_t actor_threads::count_blocking(bool only_at_work) const {
  std::unique_lock guard{lock_};
  const std::vector<caf::weak_actor_ptr> known = blocking_;
  guard.unlock();
  return static_cast<std::size_t>(std::ranges::count_if(known, [&](const auto& each) {
    const caf::strong_actor_ptr alive = each.lock();
    if (!alive) return false;
    auto& mailbox = static_cast<caf::blocking_actor*>(alive->get())->mailbox();
    return !mailbox.closed() && !(only_at_work && mailbox.blocked());
  }));
}

std::optional<std::uint64_t> actor_threads::idle_mark(std::size_t running) {
  running += count_blocking(true);
  const std::lock_guard guard{lock_};
  // One that waits inside a handler, for a lock or a child process, looks idle to the kernel.
  const auto ignored =
      std::ranges::count_if(threads_, [](const auto& each) { return !each.second; });
  if (running > static_cast<std::size_t>(ignored)) return std::nullopt;
  // CAF counts a thread before it starts.
  if (system_->detached_actors() > threads_.size()) return std::nullopt;
  std::uint64_t mark = retired_nanoseconds_;
  for (const auto& [id, cpu_clock] : threads_) {
    if (!cpu_clock) continue;
    if (state_of_thread(id) == thread_state::working) return std::nullopt;
    mark += cpu_nanoseconds(*cpu_clock);
  }
  return mark;
}

}  // namespace odeon::detail
