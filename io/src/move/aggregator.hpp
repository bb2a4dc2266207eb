#pragma once

// The actor that moves a file's data on one rank, and the agent's calls to it. Every rank has one,
// since each has fragments to give and messages to forward. Only some are given shared windows.

#include <memory>

#include "move/stage.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

/// Once the file is open.
void start_aggregator(site& here);

/// Carries out this rank's side of a stage, and gives the first failure of its disk. It ends only
/// once nothing uses the program's memory any more. It fails if the exchange has broken off.
future<fault> run_stage(const site& here, std::shared_ptr<const stage> plan);

/// This rank on its own, on a link to the metadata owner.
future<metadata_reply> ask_owner(const site& here, metadata_request wanted);

/// Once no rank has data to move. It ends when the aggregator has let go of the file, and does not
/// throw.
task<> stop_aggregator(site& here);

}  // namespace odeon::io::detail
