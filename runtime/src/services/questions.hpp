#pragma once

#include <cstdint>
#include <memory>

#include "odeon/actors/detail/external/external_peer.hpp"

namespace odeon::detail {

class rank_services;

/// The first byte of what a client asks a server itself. The numbers cross the wire.
enum class question_kind : std::uint8_t {
  lookup,  ///< The name follows. The answer is a `published_actor`.
  status,  ///< The answer is a `job_status`.
};

/// By the poller. Throws for a question that makes no sense.
void answer_question(rank_services& services, const std::shared_ptr<external_peer>& client,
                     std::uint64_t token, reader& in);

}  // namespace odeon::detail
