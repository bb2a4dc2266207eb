#pragma once

#include <atomic>
#include <caf/scheduled_actor.hpp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace odeon::detail {

class actor_host;

/// Runs each detached actor on a thread of its own, through the same turns as a worker gives an
/// actor, so that its failures and its requests are followed. Any thread may call it.
class detached_actors {
 public:
  explicit detached_actors(actor_host& host) noexcept : host_{host} {}

  /// Starts a thread for an actor that CAF is about to launch.
  void adopt(caf::scheduled_actor& actor);

  /// Hands a runnable job to its own thread. Returns false if it has none.
  bool wake(caf::resumable& job) {
    return count_.load(std::memory_order_relaxed) != 0 && wake_if_known(job);
  }

  [[nodiscard]] std::size_t count() const noexcept { return count_.load(); }
  /// How many turns were ever begun.
  [[nodiscard]] std::uint64_t turns() const noexcept { return turns_.load(); }
  /// How many are inside a turn, or about to begin one.
  [[nodiscard]] std::size_t count_running() const;
  /// Whether the thread with that kernel id is one of these, and waits for a message.
  [[nodiscard]] bool is_parked(int thread_id) const;

  /// Each thread ends after its turn. The workers' queues take the actors that are still alive.
  void close();

 private:
  struct thread_slot;
  class end_notice;

  bool wake_if_known(caf::resumable& job);
  void run(thread_slot& slot);

  actor_host& host_;
  /// It outlives this object in the actors that are destroyed last.
  struct table {
    std::mutex lock;
    std::unordered_map<caf::actor_id, std::shared_ptr<thread_slot>> slots;
  };
  const std::shared_ptr<table> table_ = std::make_shared<table>();
  /// The threads that have not ended.
  std::atomic<std::size_t> count_{0};
  std::atomic<std::uint64_t> turns_{0};
};

}  // namespace odeon::detail
