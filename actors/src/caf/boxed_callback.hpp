#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <memory>

#include "odeon/fabric/detail/base/callback.hpp"

namespace odeon::detail {

/// A callback as a local message's element, which CAF wants to be copyable.
struct boxed_callback {
  std::shared_ptr<callback> work;
};

}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::boxed_callback)
