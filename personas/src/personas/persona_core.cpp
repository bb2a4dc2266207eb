#include "odeon/personas/detail/personas/persona_core.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"

namespace odeon::detail {
namespace {

/// Bounds a turn, so that a busy persona starves neither the network nor the thread's actors.
constexpr std::size_t callbacks_in_a_turn = 64;

constexpr std::size_t shortest_burst = 3;

/// For a holder that has caught up with a burst. Right behind its producer, it would take each
/// slot's line away before that is filled, and both would run at the speed of the cache's round
/// trip. The pause grows with the burst, so that a short one delays the next poll little.
void stand_back(std::size_t burst) noexcept {
  constexpr std::size_t pauses_for_each = 12;
  constexpr std::size_t most_pauses = 144;
  for (std::size_t left = std::min(burst * pauses_for_each, most_pauses); left > 0; --left)
    cpu_relax();
}

}  // namespace

void persona_core::post(callback&& work) {
  // The callback may destroy this persona, so nothing here may follow its publication unprotected.
  std::uint64_t position = 0;
  const bool claimed = lane_.try_claim(position);
  // Sequentially consistent with `close`: one of the two sees the callback.
  if (claimed && !closed_.load()) [[likely]] {
    wake_if_elsewhere();
    return lane_.fill(position, std::move(work));
  }
  const retained<persona_core> alive{this};
  claimed ? lane_.fill(position, std::move(work)) : lane_.push(std::move(work));
  closed_.load() ? discard_posted() : wake_if_elsewhere();
}

void persona_core::wake_if_elsewhere() noexcept {
  if (current_context == nullptr || !held_by(*current_context)) engine().wake_holder(*this);
}

void persona_core::lock() noexcept {
  if (try_lock()) return;
  waiting_threads_.fetch_add(1);
  while (!try_lock()) {
    engine().wake_holder(*this);
    std::this_thread::yield();
  }
  waiting_threads_.fetch_sub(1);
}

void persona_core::enter() {
  context& thread = this_context();
  thread.held.push_back(this);
  holder_.store(&thread, std::memory_order_relaxed);
  holding_worker_.store(thread.worker_index);
}

void persona_core::leave() noexcept {
  // Nobody may come to send its batches.
  if (staged) staged->flush(true);
  if (!has_ready() && inlet_ == nullptr) awake().store(false, std::memory_order_release);
  std::erase(holder_.exchange(nullptr, std::memory_order_relaxed)->held, this);
  holding_worker_.store(-1, std::memory_order_relaxed);
  // Its owner may destroy it as soon as it is free.
  const retained<persona_core> alive{this};
  unlock();
  engine().note_release(*this);
}

[[gnu::flatten]] void persona_core::take_turn(context& thread) noexcept {
  recorded turn{engine().recording, [&] {
                  recorded_turn_ = &turn;
                  return happening{activity::persona, name()};
                }};
  take_turn(thread, [this] {
    run_ready(callbacks_in_a_turn);
    if (inlet_ != nullptr) std::exchange(inlet_, nullptr)->serve();
  });
}

[[gnu::flatten]] void persona_core::finish_turn() {
  if (has_ready() || lane_.is_ready()) return serve_lane();
  if (!staged || !staged->flush(true)) awake().store(has_ready(), std::memory_order_release);
}

[[gnu::noinline]] void persona_core::serve_lane() {
  std::size_t count = 0;
  for (; count < callbacks_in_a_turn && lane_.is_ready(); ++count) {
    callback work = lane_.pop();
    if (!work) break;
    work();
    run_ready(callbacks_in_a_turn);
  }
  const bool more = has_ready() || lane_.is_ready();
  const bool unsent = staged && staged->flush(!more);
  if (!has_ready() && !unsent) awake().store(false, std::memory_order_release);
  if (count >= shortest_burst && !more) stand_back(count);
}

[[gnu::noinline]] void persona_core::fail_for_exception() noexcept {
  const error thrown = to_error(std::current_exception());
  engine().fail(
      {thrown.code(), fmt::format("a callback on '{}' threw: {}", name(), thrown.what())});
}

void persona_core::record_turn() noexcept {
  executor* const active = this_context().active;
  if (active == nullptr || !active->is_persona()) return;
  const auto& running = static_cast<persona_core&>(*active);
  if (running.in_turn_ && running.recorded_turn_ != nullptr) running.recorded_turn_->cut();
}

void persona_core::close() noexcept {
  if (closed_.load()) return;
  check(try_lock(), "a persona is not destroyed while it is held");
  closed_.store(true);
  discard_posted();
  if (staged) staged->flush(true);
  // A batch may share a future with the poller.
  abandon([this] { staged.reset(); });
}

void persona_core::discard_posted() noexcept {
  abandon([this] {
    while (!lane_.empty()) static_cast<void>(lane_.pop());
  });
}

}  // namespace odeon::detail
