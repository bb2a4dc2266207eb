#pragma once

#include <atomic>
#include <caf/abstract_actor.hpp>
#include <caf/actor_control_block.hpp>
#include <caf/message_id.hpp>
#include <cstddef>
#include <mutex>
#include <vector>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// The timeouts of requests that were sent a moment ago. Most are answered before they leave this
/// table, and then never cost a timer. Any thread may call it.
class young_timeouts {
 public:
  struct entry {
    caf::strong_actor_ptr actor;
    caf::message_id response;
    time_point due;
    bool was_swept = false;
  };

  enum class outcome : std::uint8_t {
    added,
    added_first,  ///< The table was not in use.
    refused,      ///< Its place is taken, or the table is closed.
  };

  outcome add(caf::abstract_actor& actor, caf::message_id response, time_point due) {
    const std::lock_guard guard{lock_};
    if (is_closed_) return outcome::refused;
    if (entries_.empty()) entries_.resize(capacity);
    entry& place = entries_[place_of(actor, response)];
    if (place.actor) return outcome::refused;
    place = {actor.ctrl(), response, due};
    if (is_in_use()) return outcome::added;
    is_in_use_.store(true);
    return outcome::added_first;
  }

  /// By the thread that runs the actor. Returns whether the timeout was here.
  bool remove(caf::abstract_actor& actor, caf::message_id response) {
    if (!is_in_use()) return false;
    const std::lock_guard guard{lock_};
    if (entries_.empty()) return false;
    entry& place = entries_[place_of(actor, response)];
    if (place.actor != actor.ctrl() || place.response.request_id() != response.request_id())
      return false;
    place.actor.reset();
    return true;
  }

  /// Removes those that the sweep before has seen too, and calls `keep(entry&)` for each before
  /// `remove` can miss it. Returns whether any is left, and so whether the table is still in use.
  bool sweep(const auto& keep) {
    // Releasing an actor may end it, which must not happen under the lock.
    std::vector<caf::strong_actor_ptr> released;
    const std::lock_guard guard{lock_};
    bool has_any = false;
    for (entry& each : entries_) {
      if (!each.actor) continue;
      if (!std::exchange(each.was_swept, true)) {
        has_any = true;
        continue;
      }
      keep(each);
      released.push_back(std::move(each.actor));
    }
    // Pairs with `is_in_use`: whoever sees it cleared also sees what `keep` has done.
    is_in_use_.store(has_any);
    return has_any;
  }

  /// Lets go of every actor, now and from now on.
  void close() {
    std::vector<entry> released;
    const std::lock_guard guard{lock_};
    released.swap(entries_);
    is_closed_ = true;
    is_in_use_.store(false);
  }

  [[nodiscard]] bool is_in_use() const noexcept { return is_in_use_.load(); }

 private:
  static constexpr std::size_t capacity = 1024;

  static std::size_t place_of(const caf::abstract_actor& actor, caf::message_id response) noexcept {
    return (actor.id() * 61 + response.request_id().integer_value()) % capacity;
  }

  spin_lock lock_;
  bool is_closed_ = false;
  std::atomic<bool> is_in_use_{false};
  std::vector<entry> entries_;
};

}  // namespace odeon::detail
