#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "site/site.hpp"

namespace odeon::io::detail {

/// What the ranks ask of one dataset in a round.
struct demand {
  /// What it has to grow to, and what the reads need.
  dims shape{};
  dims read_reach{};
  bool has_same = false;
  bool has_writes = false;
};

template <class Inspector>
auto inspect(Inspector& visit, demand& it) {
  return visit(it.shape, it.read_reach, it.has_same, it.has_writes);
}

/// What each rank brings to a collective operation, or all of them together.
struct joint_call {
  /// Its name and arguments, for people to read.
  std::string call{};
  fault trouble{};
  bool moves_data = false;
  bool closes = false;
  std::map<std::uint32_t, demand> demands{};
  /// Whose call that is.
  int rank = 0;
  /// Empty if all make the same call.
  std::string difference{};
};

template <class Inspector>
auto inspect(Inspector& visit, joint_call& it) {
  return visit(it.call, it.trouble, it.moves_data, it.closes, it.demands, it.rank, it.difference);
}

/// The first step of every collective operation, even on a file that has failed: only here do all
/// ranks come to know the same. Calls that differ are a `trouble`.
task<joint_call> agree(site& here, joint_call& own);

}  // namespace odeon::io::detail
