#include "scheduling/actor_threads.hpp"

#include <pthread.h>
#include <unistd.h>

#include <caf/actor_system.hpp>
#include <utility>

#include "odeon/fabric/error.hpp"
#include "scheduling/thread_state.hpp"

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

std::optional<std::uint64_t> actor_threads::idle_mark() const {
  const std::lock_guard guard{lock_};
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
