#include "scheduling/sleep_control.hpp"

namespace odeon::detail {

sleep_control::sleep_control(int workers, fabric::endpoint& endpoint)
    : endpoint_{endpoint}, beds_(static_cast<std::size_t>(workers)) {}

void sleep_control::sleep(int worker, persona_core& scheduler,
                          const std::function<bool()>& last_look,
                          const std::function<void()>& watch) {
  bed& mine = beds_[static_cast<std::size_t>(worker)];
  std::unique_lock guard{lock_};
  mine.occupied.store(true);
  sleeping_.fetch_add(1);
  const bool must_watch = searching_.fetch_sub(1) == 1 && watcher_.load() < 0;
  // If a busy worker is polling just now, this one goes on searching and tries again.
  const bool watching = must_watch && scheduler.try_lock();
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
  if (watching) {
    watcher_.store(-1);
    scheduler.unlock();
  }
  if (mine.occupied.load()) rouse(worker);
}

void sleep_control::rouse(int worker) noexcept {
  bed& theirs = beds_[static_cast<std::size_t>(worker)];
  theirs.occupied.store(false);
  // Counted as searching at once, so that more work does not wake more workers than it needs.
  searching_.fetch_add(1);
  sleeping_.fetch_sub(1);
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
  for (int worker = 0; worker < std::ssize(beds_); ++worker)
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
