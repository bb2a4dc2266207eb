#pragma once

#include <atomic>
#include <memory>
#include <odeon/odeon.hpp>
#include <vector>

namespace kv {

/// What a rank's keeper tells its front. Any thread may read it.
struct directory {
  explicit directory(int shards);
  /// Throws `errc::unavailable` without a majority.
  void check_majority() const;

  /// By shard. One may be lost, until the living ranks have chosen the next.
  std::vector<std::atomic<int>> primaries;
  /// Whether the ranks that live outnumber the lost ones that may still run. It never comes back.
  std::atomic<bool> has_majority{true};
};

/// The actor that holds a rank's copies. Only the job's own actors have its handle. `hosts` has a
/// number for each rank's host.
///
/// | Message | Answer |
/// | --- | --- |
/// | every rank's keeper, this rank's front | nothing. It must come before any batch or update |
/// | a shard's number, a `batch` | the outcomes, once the backup has all that they depend on, and a
/// majority has confirmed | | a shard's number, its primary's rank, an `update` | nothing | |
/// `caf::ok_atom`, a primary's rank | nothing, or an error if that rank is lost | | another
/// keeper's rank, its `report` | nothing | | `caf::get_atom` | a `holding` for each shard |
caf::actor spawn_keeper(odeon::runtime& rt, std::vector<int> hosts,
                        std::shared_ptr<directory> routes);

}  // namespace kv
