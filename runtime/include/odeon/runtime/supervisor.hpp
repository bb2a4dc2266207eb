#pragma once

#include <caf/actor_cast.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "odeon/runtime/runtime.hpp"

namespace odeon {

namespace detail {
class supervision;
}

struct supervisor_options {
  enum class restart : std::uint8_t {
    one,  ///< Only the child that failed.
    all,  ///< The others are stopped, and all start again in the order of their adding.
  };

  restart restarts = restart::one;
  /// One restart more than this within `period` makes the supervisor give up. Those for the loss of
  /// a rank do not count.
  int most_restarts = 5;
  duration period = std::chrono::seconds{30};
  /// The pause before a restart. It doubles with each of the same child's within `period`.
  duration first_pause = std::chrono::milliseconds{10};
  duration longest_pause = std::chrono::seconds{5};
  /// How long a child has between `user_shutdown` and `kill`, and then until it is left behind.
  duration grace = std::chrono::seconds{5};
};

struct child_options {
  /// No other child of the supervisor has it.
  std::string_view name;
  /// By default the supervisor's. Once it is lost, the living rank with the fewest of the children.
  int rank = -1;
  /// Whether each life of the child is published under its name.
  bool publish = false;
};

/// Starts actors on any rank, and starts them again with the same arguments when they fail. One
/// that ends normally or by `user_shutdown` has not failed, and stays ended. It works on its rank's
/// master persona, and any thread may call it. Destroying it leaves the children running.
class supervisor {
 public:
  /// Throws `errc::invalid_argument` for a negative count or time.
  explicit supervisor(runtime& rt, const supervisor_options& options = {});
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;
  ~supervisor();

  /// As `runtime::spawn_on`. Completes when the child's first life has begun.
  template <auto Function, class... Args>
  future<> spawn(const child_options& child, Args&&... args) {
    return spawn_with<detail::spawn_function<Function>>(child, std::forward<Args>(args)...);
  }

  template <class Actor, class... Args>
  future<> spawn(const child_options& child, Args&&... args) {
    return spawn_with<detail::spawn_class<Actor>>(child, std::forward<Args>(args)...);
  }

  /// The child's latest life, which has ended if it waits for a restart. Throws `errc::not_found`.
  template <class Handle = caf::actor>
  [[nodiscard]] Handle child(std::string_view name) const {
    return caf::actor_cast<Handle>(find(name));
  }

  /// Stops the children, the last first, and restarts none.
  future<> stop();
  /// Completes when the children have been stopped: by `stop`, or else because the supervisor has
  /// given up, which is `errc::actor_error` with the last child's reason. Its destruction is
  /// `errc::shutdown`.
  future<> ended();

 private:
  using starter = std::function<task<caf::strong_actor_ptr>(runtime& rt, int rank)>;

  template <class Spawn, class... Args>
  static task<caf::strong_actor_ptr> start_child(runtime& rt, int rank, Args... args) {
    const auto made = co_await rt.rpc(rank, Spawn{}, args...);
    co_return caf::actor_cast<caf::strong_actor_ptr>(made);
  }

  template <class Spawn, class... Args>
  future<> spawn_with(const child_options& child, Args&&... args) {
    detail::refuse_miscompiled_temporaries<Args...>();
    return add(child, [... kept = detail::owned_t<Args>(std::forward<Args>(args))](
                          runtime& rt, int rank) { return start_child<Spawn>(rt, rank, kept...); });
  }

  future<> add(const child_options& child, starter start);
  [[nodiscard]] caf::strong_actor_ptr find(std::string_view name) const;

  std::shared_ptr<detail::supervision> core_;
};

}  // namespace odeon
