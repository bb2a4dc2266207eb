#pragma once

#include <cstdint>
#include <odeon/actors/message.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kv {

/// What the store is published as. That actor answers a `batch` with a string that has a record for
/// each operation, and `caf::get_atom` with a `census`.
inline constexpr std::string_view store_name = "kv";

/// A client has one batch under way, and sends it again with the same serial until it is answered.
struct batch {
  std::uint64_t client = 0;
  std::uint64_t serial = 0;
  std::string operations;

  friend auto inspect(auto& f, batch& x) { return f(x.client, x.serial, x.operations); }
};
ODEON_MESSAGE(batch, "kv.batch")

struct census {
  int ranks = 0;  ///< That live.
  /// Of the shard that has fewest whole ones: 2, or 1 during a restore and on one rank, or 0.
  int copies = 0;
  std::uint64_t keys = 0;
};
ODEON_MESSAGE(census, "kv.census")

// The rest pass only between ranks.

/// What a shard has done for a client's latest batch.
struct receipt {
  std::uint64_t client = 0;
  std::uint64_t serial = 0;
  std::string outcomes;  ///< A `code` for each put and del.

  friend auto inspect(auto& f, receipt& x) { return f(x.client, x.serial, x.outcomes); }
};
ODEON_MESSAGE(receipt, "kv.receipt")

/// From a shard's primary to its backup.
struct update {
  std::string changes;  ///< Records of `put` and `del`.
  std::vector<receipt> receipts;
  bool is_whole = false;  ///< Whether the backup lacks nothing after this.

  friend auto inspect(auto& f, update& x) { return f(x.changes, x.receipts, x.is_whole); }
};
ODEON_MESSAGE(update, "kv.update")

/// From each keeper to all others, after each loss: the shards that it held when it heard of that.
struct report {
  std::vector<int> lost;  ///< Sorted.
  std::vector<int> primary_of;
  std::vector<int> backup_of;

  friend auto inspect(auto& f, report& x) { return f(x.lost, x.primary_of, x.backup_of); }
};
ODEON_MESSAGE(report, "kv.report")

/// What one rank has of one shard.
struct holding {
  std::uint64_t keys = 0;
  std::uint64_t whole_copies = 0;
};
ODEON_MESSAGE(holding, "kv.holding")

}  // namespace kv
