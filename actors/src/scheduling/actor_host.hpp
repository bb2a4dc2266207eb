#pragma once

#include <caf/actor_profiler.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <cstdint>
#include <memory>

#include "scheduling/actor_threads.hpp"

namespace odeon::detail {

class actor_rank;
class scheduler;

/// CAF's name for one life of a rank.
caf::node_id node_id_of(int rank, std::uint64_t incarnation);
int rank_in(const caf::node_id& id) noexcept;

/// A CAF actor system that starts no thread: its actors run on Odeon's workers.
class actor_host {
 public:
  actor_host(actor_rank& owner, scheduler& pool, const caf::node_id& id);

  [[nodiscard]] caf::actor_system& system() noexcept { return system_; }

  [[nodiscard]] actor_threads& threads() const noexcept { return *settings_.threads; }

  /// Null for a system that is not Odeon's.
  static actor_rank* owner_of(caf::actor_system& system) noexcept;

 private:
  struct settings : caf::actor_system_config {
    settings(actor_rank& owner, scheduler& pool, const caf::node_id& id);
    actor_threads* threads;
    std::unique_ptr<caf::actor_profiler> on_spawn;
  };

  settings settings_;
  caf::actor_system system_{settings_};
};

}  // namespace odeon::detail
