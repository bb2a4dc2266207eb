#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace kmer {

/// Two bits a base fill 64 bits.
inline constexpr int max_k = 32;

/// Canonical k-mers, each scrambled one to one: two keys are equal only if their k-mers are, and
/// yet their bits are spread evenly.
using batch = std::vector<std::uint64_t>;

/// The k-mers of `bases`, in one batch for each of `shards`. A k-mer and its reverse complement
/// have the same key and shard. No k-mer spans a character other than `ACGTacgt`.
std::vector<batch> extract(std::string_view bases, int k, std::size_t shards);

}  // namespace kmer
