#pragma once

// The byte layer, which needs no runtime. Link odeon::fabric.

#include "odeon/fabric/endpoint.hpp"
#include "odeon/fabric/fault_filter.hpp"
#include "odeon/fabric/host_port.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/fabric/sim_network.hpp"
