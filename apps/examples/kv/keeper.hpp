#pragma once

#include <odeon/odeon.hpp>

namespace kv {

/// There is a shard for each rank that the job began with. Its primary is the first rank that lives
/// from its own on, counting round, and its backup is the next.
///
/// Gives the one at that place from 0, or -1 if there are too few. `lost` is sorted.
int holder_of(int shard, int place, int ranks, const std::vector<int>& lost);

/// The actor that holds a rank's copies. Only the job's own actors have its handle.
///
/// | Message | Answer |
/// | --- | --- |
/// | every rank's keeper, this rank's front | nothing. It must come first |
/// | a shard's number, a `batch` | the outcomes, once the backup has all that they depend on |
/// | a shard's number, its primary's rank, an `update` | nothing |
/// | `caf::get_atom` | a `holding` for each shard |
caf::actor spawn_keeper(odeon::runtime& rt);

}  // namespace kv
