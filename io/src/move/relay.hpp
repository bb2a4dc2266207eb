#pragma once

// A rank that has not opened the file has the metadata owner read and write its windows.

#include "move/window.hpp"
#include "site/metadata_owner.hpp"

namespace odeon::io::detail {

/// Both are for `access::plain`.
metadata_request request_to_write(window& source);
metadata_request request_to_read(const window& target);

/// Fills the window from the answer to `request_to_read`.
void take_relayed(const std::vector<parcel>& answer, window& target);

}  // namespace odeon::io::detail
