#pragma once

// Channels over the byte layer, which need no runtime. Link odeon::qos.

#include "odeon/fabric.hpp"
#include "odeon/qos/ack_repair.hpp"
#include "odeon/qos/channel_driver.hpp"
