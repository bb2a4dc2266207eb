#pragma once

#include <caf/error.hpp>

#include "odeon/fabric/error.hpp"

namespace odeon {

/// Odeon's errors as actors see them, in the category `odeon`: `reason == errc::overloaded` works.
caf::error make_error(errc code);
caf::error make_error(const error& failure);

namespace detail {

/// The reverse. An error of another category becomes `errc::actor_error`.
error from_actor_error(const caf::error& failure);

}  // namespace detail
}  // namespace odeon
