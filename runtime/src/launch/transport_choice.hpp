#pragma once

#include <functional>
#include <memory>

#include "launch/detector_endpoint.hpp"
#include "launch/meeting.hpp"
#include "launch/survey.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/launch/topology.hpp"

namespace odeon::detail {

/// As in `fabric::endpoint_options`.
struct endpoint_hooks {
  std::function<void(const error&)> on_shortage;
  fabric::fault_filter* faults = nullptr;
  bool as_datagrams = false;
};

/// Agrees on transports with the other ranks, opens this one's endpoint on a NIC near `cpus` if it
/// needs one, and fills in the addresses of `ranks.job`.
std::unique_ptr<fabric::endpoint> open_endpoint(meeting& talks, survey& ranks,
                                                const config& settings, const cpu_list& cpus,
                                                const endpoint_hooks& hooks);

/// Opens the endpoint of this rank's failure detector, on the network of `main`, and fills in
/// `detection`. Throws unless all ranks treat a failure alike.
std::unique_ptr<fabric::endpoint> open_detector_endpoint(meeting& talks, const survey& ranks,
                                                         const config& settings,
                                                         const fabric::endpoint& main,
                                                         const endpoint_hooks& hooks,
                                                         detector_endpoint& detection);

}  // namespace odeon::detail
