#pragma once

// The containers that are spread over a team. Their tables are those of tsl::robin_map.

#include "odeon/runtime/dist_bag.hpp"
#include "odeon/runtime/dist_map.hpp"
#include "odeon/runtime/dist_set.hpp"
