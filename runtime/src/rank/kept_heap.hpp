#pragma once

namespace odeon::detail {

/// Has glibc keep large freed blocks for the next allocation. By default it returns them to the
/// kernel, and each vector that a rank receives then costs a page fault for each of its pages.
///
/// It changes the whole process, so it is only for one that is Odeon's. It does nothing if the
/// environment tunes `malloc`.
void keep_freed_blocks() noexcept;

}  // namespace odeon::detail
