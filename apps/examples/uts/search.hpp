#pragma once

#include <odeon/odeon.hpp>

#include "tree.hpp"

namespace uts {

/// Collective. Gives every rank the count of the whole tree.
odeon::task<census> search(odeon::runtime& rt, tree shape);

}  // namespace uts
