#include "scheduler/sleep_control.hpp"

namespace odeon::detail {

sleep_control::sleep_control(int workers, bool shared_duty, fabric::endpoint& endpoint)
    : endpoint_{endpoint},
      workers_{workers},
      shared_duty_{shared_duty},
      beds_(static_cast<std::size_t>(workers) + 1) {}

void sleep_control::sleep(int worker, watch_duty duty, persona_core& scheduler,
                          const std::function<bool()>& last_look,
                          const std::function<void()>& watch) {
  bed& mine = beds_[static_cast<std::size_t>(worker)];
  std::unique_lock guard{lock_};
  mine.occupied.store(true);
  bool must_watch = duty == watch_duty::always;
  if (worker < workers_) {
    sleeping_.fetch_add(1);
    const bool is_last = searching_.fetch_sub(1) == 1;
    must_watch |= duty == watch_duty::shared && is_last && watcher_.load() < 0;
  }
  // If another thread is polling just now, this one goes on searching and tries again.
  const bool locked = must_watch && scheduler.try_lock();
  const bool watching = locked || (must_watch && scheduler.held_by(this_context()));
  if (watching) watcher_.store(worker);
  guard.unlock();

  if (must_watch == watching && !last_look()) {
    sleeps_.fetch_add(1, std::memory_order_relaxed);
    if (watching) {
      watch();
    } else {
      guard.lock();
      mine.bell.wait(guard, [&] { return !mine.occupied.load(); });
      return;
    }
  }

  guard.lock();
  if (watching) watcher_.store(-1);
  if (locked) scheduler.unlock();
  if (mine.occupied.load()) rouse(worker);
}

void sleep_control::rouse(int worker) noexcept {
  bed& theirs = beds_[static_cast<std::size_t>(worker)];
  theirs.occupied.store(false);
  // Counted as searching at once, so that more work does not wake more workers than it needs.
  if (worker < workers_) {
    searching_.fetch_add(1);
    sleeping_.fetch_sub(1);
  }
  if (watcher_.load() == worker) {
    endpoint_.wake();
  } else {
    theirs.bell.notify_one();
  }
}

void sleep_control::wake(int worker) noexcept {
  const bed& theirs = beds_[static_cast<std::size_t>(worker)];
  if (!theirs.occupied.load()) return;
  const std::lock_guard guard{lock_};
  if (theirs.occupied.load()) rouse(worker);
}

void sleep_control::wake_watcher() noexcept {
  if (const int watcher = watcher_.load(); watcher >= 0) wake(watcher);
}

void sleep_control::wake_one() noexcept {
  const std::lock_guard guard{lock_};
  if (searching_.load() != 0) return;
  // The watcher last: it is the only sleeper that is of use.
  int chosen = -1;
  for (int worker = 0; worker < workers_; ++worker)
    if (beds_[static_cast<std::size_t>(worker)].occupied.load() &&
        (chosen < 0 || chosen == watcher_.load()))
      chosen = worker;
  if (chosen >= 0) rouse(chosen);
}

void sleep_control::wake_unless_watched() noexcept {
  // A watcher that has been roused counts as searching, so it cannot be this one.
  if (watcher_.load() < 0) wake_one();
}

}  // namespace odeon::detail
