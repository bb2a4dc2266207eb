#pragma once

#include "odeon/qos/component.hpp"

namespace odeon::qos::detail {

component noop_component();
component ack_component();

}  // namespace odeon::qos::detail
