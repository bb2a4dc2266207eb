#pragma once

#include <map>
#include <vector>

#include "messages.hpp"

namespace kv {

// Which ranks hold a shard. There is a shard for each rank that the job began with, and that rank
// is its first primary. Every `lost` is sorted, and leaves a rank alive.

/// The first rank that lives from `rank` on, counting round.
int first_living(int rank, int ranks, const std::vector<int>& lost);

/// The rank to which `primary` gives second copies, or -1 if no other lives. It is on the next host
/// that has a living rank, or else on the same one. `hosts` has a number for each rank's host.
int backup_for(int primary, const std::vector<int>& hosts, const std::vector<int>& lost);

/// The further ranks that make a primary and its backup more than half of those that live.
std::vector<int> witnesses_for(int primary, int backup, int ranks, const std::vector<int>& lost);

/// Each shard's primary, from the reports of all living ranks on the same losses. A primary stays,
/// a backup takes over from one that is lost, and a shard with neither starts again empty.
std::vector<int> choose_primaries(int ranks, const std::map<int, report>& by_rank);

}  // namespace kv
