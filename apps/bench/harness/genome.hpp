// Trials that count the 21-mers of E. coli, timed from start to exit.

#pragma once

#include "compare.hpp"
#include "programs.hpp"

namespace bench {

/// `odeon-kmer` on that many ranks. Throws if the genome is not installed.
trial kmer_trial(const programs& at, int ranks);

/// Two ranks against Jellyfish's two threads, with the same histogram demanded of both. Jellyfish
/// cannot read gzip, so it gets the genome already inflated.
contest kmer_contest(const programs& at);

}  // namespace bench
