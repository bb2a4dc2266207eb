#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "odeon/fabric/sim_network.hpp"

namespace odeon::detail {
class fault_plan;
}

namespace odeon::testing {

inline constexpr int any_rank = -1;

/// Each link has one direction.
struct links {
  int from = any_rank;
  int to = any_rank;
};

enum class traffic : std::uint8_t {
  message,  ///< It has data that leaves for the first time, perhaps of several messages.
  resend,   ///< All of its data has left before.
  ack,      ///< It has only acknowledgements.
  ping,     ///< It asks or tells who is alive.
};

/// One packet or datagram that a rank has sent, and what became of it.
struct passage {
  time_point at;
  int from = 0;
  int to = 0;
  traffic kind = traffic::message;
  /// Among those of its kind on its link, from 1.
  std::uint64_t number = 0;
  std::size_t size = 0;
  /// By a cut or by `faults::drop`.
  bool is_blocked = false;
  /// These four are by chance.
  bool is_dropped = false;
  bool is_duplicated = false;
  bool is_reordered = false;
  bool is_corrupted = false;
};

/// What goes wrong with a job's network and disks, from the time of each call on. This is a handle:
/// any thread may copy or call it. A bad argument throws `errc::invalid_argument`.
class faults {
 public:
  /// Each packet is also delayed by a share of `jitter`. A `cluster` makes its own.
  faults(int ranks, std::uint64_t seed, bool datagrams, duration jitter = {});

  /// In place of those that the links had. Only datagrams can have any but `delay`.
  void set(const fabric::sim_faults& chances, links where = {}) const;
  /// Loses the `nth` datagram of that kind from now, over all of those links together.
  void drop(std::uint64_t nth, traffic kind, links where = {}) const;
  /// In that direction only, until `heal`: datagrams are lost, and a reliable link waits.
  void cut(std::vector<int> from, std::vector<int> to) const;
  /// Cuts both directions.
  void partition(const std::vector<int>& some, const std::vector<int>& others) const;
  void heal() const;

  /// These three apply to the files of `odeon::io` that have no `storage` of their own.
  void fail_write(std::uint64_t nth, int rank) const;
  /// A rank's disk is full once it has made files that many bytes larger.
  void fill_disk(std::uint64_t room = 0, int rank = any_rank) const;
  void free_disk() const;

  /// Ends all of the above.
  void clear() const;

  /// These two functions run on the sending thread, one at a time, and must not call the job.
  void watch(std::function<void(const passage&)> observer) const;
  /// A passage keeps its faults by chance only if `is_allowed` says so. The others' stay the same.
  void allow_only(std::function<bool(const passage&)> is_allowed) const;

 private:
  friend class detail::fault_plan;

  std::shared_ptr<detail::fault_plan> plan_;
};

}  // namespace odeon::testing
