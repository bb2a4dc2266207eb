#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/collectives/call_names.hpp"
#include "odeon/runtime/detail/collectives/loss_listeners.hpp"
#include "odeon/runtime/detail/collectives/routing.hpp"
#include "odeon/runtime/detail/rank/closer_list.hpp"
#include "odeon/runtime/detail/rank/disk_gate.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon::detail {

class rank;

/// Each lane runs its work in order. There are two, so that a short question about a file never
/// waits behind its data.
enum class disk_lane : std::uint8_t { data, catalog };

/// What the layer above needs of a rank. Any thread may call it.
class io_support {
 public:
  explicit io_support(const team& any) noexcept;

  /// The same on all members, and no other team's.
  [[nodiscard]] static std::uint64_t id_of(const team& ranks) noexcept;

  /// A report of deadlock gives that name in place of the team's next collective, or of all its
  /// later ones, for as long as somebody owns the name.
  static void name_next_collective(const team& ranks, const std::shared_ptr<const call_name>& name);
  static void name_collectives(const team& ranks, const std::shared_ptr<const call_name>& name);

  /// Collective. As `alltoallv` with few parts, in as many messages as a barrier: the parts go from
  /// rank to rank. It takes them by their receiver, and gives them by their sender.
  template <class T>
  static future<std::map<int, T>> route(const team& ranks, std::map<int, T> parts) {
    return begin_operation(
        team::start<routing_of<T>>{{&ranks, team::signature<T>(collective_kind::route)}},
        std::move(parts));
  }

  /// Collective. As `runtime::quiesce`, but it fails if a rank is lost before all have called it.
  /// A report of deadlock names the `call`.
  [[nodiscard]] future<> quiesce(const char* call) const;

  /// Shows its lifetime in the trace.
  [[nodiscard]] recorded phase(std::string_view name) const noexcept;

  [[nodiscard]] actor_rank& host() const noexcept;
  [[nodiscard]] const config& settings() const noexcept;
  /// This rank's host, and the first of its NUMA nodes there.
  [[nodiscard]] std::pair<std::uint64_t, int> locality() const noexcept;

  [[nodiscard]] bool has_app_returned() const noexcept;

  /// Null unless the rank is under test.
  [[nodiscard]] disk_gate* gate() const noexcept;

  /// Runs work that may block, and must not throw, where it holds up no worker. The rank is not
  /// quiet until it has run. Once the rank has closed, it is destroyed instead.
  void on_disk(disk_lane lane, callback work) const;
  /// The master persona tells the listener of each later loss, for as long as somebody owns it.
  void watch_losses(const std::shared_ptr<loss_listener>& listener) const;
  /// They run once the job has nothing else to do. The job fails if one does.
  [[nodiscard]] const std::shared_ptr<closer_list>& closers() const noexcept;
  /// Ends the job. It returns only in a simulation.
  void fail(const error& cause) const;

 private:
  rank* parts_;
};

}  // namespace odeon::detail
