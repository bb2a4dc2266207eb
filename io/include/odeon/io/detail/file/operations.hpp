#pragma once

// How the operations of files and blobs complete.

#include "odeon/personas/detail/futures/plain_operation.hpp"

namespace odeon::io::detail {

using odeon::detail::begin_alone;
using odeon::detail::begin_together;
using odeon::detail::calling;
using odeon::detail::completion;
using odeon::detail::converting;
using odeon::detail::operation_info;

}  // namespace odeon::io::detail
