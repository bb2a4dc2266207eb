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
  int max_restarts = 5;
  duration period = std::chrono::seconds{30};
  /// The pause before a restart. It doubles with each of the same child's within `period`.
  duration first_pause = std::chrono::milliseconds{10};
  duration max_pause = std::chrono::seconds{5};
  /// How long a child has between `user_shutdown` and `kill`, and then until it is left behind.
  duration grace = std::chrono::seconds{5};
};

struct child_options {
  /// No other child of the supervisor has it. It is copied.
  std::string_view name;
  /// By default the supervisor's. Once it is lost, the living rank with the fewest of the children.
  int rank = -1;
  /// Whether each life of the child is published under its name.
  bool publish = false;
};

/// Starts actors on any rank, and starts them again with the same arguments when they fail. One
/// that ends normally or by `user_shutdown` has not failed, and stays ended. It works on its rank's
/// master persona, and any thread may call it. Destroying it leaves the children running.
///
/// All but `child` are operations: see `runtime`. A deadline or a stop ends only the wait.
class supervisor {
 public:
  /// Throws `errc::invalid_argument` for a negative count or time.
  explicit supervisor(runtime& rt, const supervisor_options& options = {});
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;
  ~supervisor();

  /// As `runtime::spawn_on`. Completes when the child's first life has begun.
  template <auto Function, class... Args>
  auto spawn(const child_options& child, Args&&... args) {
    return detail::begin_operation(spawn_start<detail::spawn_function<Function>>{*this, child},
                                   std::forward<Args>(args)...);
  }

  template <class Actor, class... Args>
  auto spawn(const child_options& child, Args&&... args) {
    return detail::begin_operation(spawn_start<detail::spawn_class<Actor>>{*this, child},
                                   std::forward<Args>(args)...);
  }

  /// The child's latest life, which has ended if it waits for a restart. Throws `errc::not_found`,
  /// also for a child that has ended normally before the last 1,024 that did.
  template <class Handle = caf::actor>
  [[nodiscard]] Handle child(std::string_view name) const {
    return caf::actor_cast<Handle>(find(name));
  }

  /// Stops the children, the last first, and restarts none.
  template <class... Extra>
  auto stop(Extra&&... extra) {
    const auto start = [this](auto done) { start_stopping(std::move(done)); };
    return detail::begin_alone<void>(about("stop"), start, std::forward<Extra>(extra)...);
  }
  /// Completes when the children have been stopped: by `stop`, or else because the supervisor has
  /// given up, which is `errc::actor_error` with the last child's reason. Its destruction is
  /// `errc::shutdown`. If it gives up and the program never calls this, the job fails at its end.
  template <class... Extra>
  auto ended(Extra&&... extra) {
    const auto start = [this](auto done) { await_end(std::move(done)); };
    return detail::begin_alone<void>(about("ended"), start, std::forward<Extra>(extra)...);
  }

 private:
  using starter = std::function<task<caf::strong_actor_ptr>(runtime& rt, int rank)>;

  template <class Spawn, class... Args>
  static task<caf::strong_actor_ptr> start_child(runtime& rt, int rank, Args... args) {
    const auto made = co_await rt.rpc(rank, Spawn{}, args...);
    co_return caf::actor_cast<caf::strong_actor_ptr>(made);
  }

  template <class Spawn>
  struct spawn_start {
    template <class...>
    using value = void;

    template <class... Args>
    void operator()(detail::completion<void> done, bool, Args&&... args) const {
      const auto start = [... kept = detail::owned_t<Args>(std::forward<Args>(args))](runtime& rt,
                                                                                      int rank) {
        return start_child<Spawn>(rt, rank, kept...);
      };
      self.add(child, start, std::move(done));
    }
    [[nodiscard]] detail::operation_info about() const noexcept { return self.about("spawn"); }

    supervisor& self;
    const child_options& child;
  };

  [[nodiscard]] detail::operation_info about(const char* operation) const noexcept;
  void add(const child_options& child, starter start, detail::completion<void> done);
  void start_stopping(detail::completion<void> done);
  void await_end(detail::completion<void> done);
  [[nodiscard]] caf::strong_actor_ptr find(std::string_view name) const;

  std::shared_ptr<detail::supervision> core_;
};

}  // namespace odeon
