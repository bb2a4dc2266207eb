#pragma once

// A rank that has not opened the file has the keeper read and write its windows.

#include "move/window.hpp"
#include "site/keeper.hpp"

namespace odeon::io::detail {

/// Both are for `access::plain`.
errand errand_to_write(window& source);
errand errand_to_read(const window& target);

/// Fills the window from the answer to `errand_to_read`.
void take_relayed(const std::vector<parcel>& answer, window& target);

}  // namespace odeon::io::detail
