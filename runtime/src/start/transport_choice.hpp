#pragma once

#include <memory>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/topology.hpp"
#include "start/meeting.hpp"
#include "start/survey.hpp"

namespace odeon::detail {

/// Agrees on transports with the other ranks, opens this one's endpoint on a card near `cpus` if it
/// needs one, and fills in the addresses of `ranks.job`.
std::unique_ptr<fabric::endpoint> open_endpoint(meeting& talks, survey& ranks,
                                                const config& settings, const cpu_list& cpus);

}  // namespace odeon::detail
