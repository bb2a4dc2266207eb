#pragma once

#include <cstdint>

#include "odeon/actors/message.hpp"

namespace odeon {

/// A rank's counts since it started: the scheduler actor's answer to `caf::get_atom`.
struct statistics {
  std::uint64_t links = 0;  ///< That have been opened.
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t outstanding_bytes = 0;  ///< Now, over all links.
  std::uint64_t exported_actors = 0;    ///< Now: kept alive for other ranks.
  std::uint64_t timers = 0;             ///< Now: the program's own.
  std::uint64_t actor_turns = 0;
  std::uint64_t steals = 0;
  std::uint64_t sleeps = 0;
  std::uint64_t tasks = 0;         ///< That have started here.
  std::uint64_t tasks_stolen = 0;  ///< By one of its workers from another.
  std::uint64_t tasks_lent = 0;    ///< To other ranks.
};

ODEON_DETAIL_NAME_MESSAGE(statistics, "odeon.statistics")

}  // namespace odeon
