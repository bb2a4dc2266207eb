#pragma once

#include <cstdint>
#include <odeon/odeon.hpp>
#include <string>
#include <vector>

#include "count_table.hpp"

namespace kmer {

struct spectrum {
  std::uint64_t total = 0;  ///< Every k-mer, however often it is repeated.
  histogram counts;
};

/// Counts the canonical k-mers of `files` on all ranks and workers. Collective: every rank passes
/// the same arguments, and gets the whole answer. `files` must not be empty. A rank that cannot
/// read one of them throws.
odeon::task<spectrum> count(odeon::runtime& rt, std::vector<std::string> files, int k);

}  // namespace kmer
