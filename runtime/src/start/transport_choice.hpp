#pragma once

#include <functional>
#include <memory>

#include "failure/sentinel.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/topology.hpp"
#include "start/meeting.hpp"
#include "start/survey.hpp"

namespace odeon::detail {

/// As in `fabric::endpoint_options`.
struct endpoint_hooks {
  std::function<void(const error&)> on_shortage;
  fabric::fault_filter* faults = nullptr;
  bool as_datagrams = false;
};

/// Agrees on transports with the other ranks, opens this one's endpoint on a card near `cpus` if it
/// needs one, and fills in the addresses of `ranks.job`.
std::unique_ptr<fabric::endpoint> open_endpoint(meeting& talks, survey& ranks,
                                                const config& settings, const cpu_list& cpus,
                                                const endpoint_hooks& hooks);

/// Opens the endpoint of this rank's sentinel, on the network of `main`, and fills in `post`.
/// Throws unless all ranks treat a failure alike.
std::unique_ptr<fabric::endpoint> open_watch_post(meeting& talks, const survey& ranks,
                                                  const config& settings,
                                                  const fabric::endpoint& main,
                                                  const endpoint_hooks& hooks, sentinel_post& post);

}  // namespace odeon::detail
