#pragma once

// The simulated cluster and its faults. Link odeon::odeon.

#include "odeon/odeon.hpp"
#include "odeon/runtime/cluster.hpp"
