#pragma once

#include <optional>
#include <utility>

#include "odeon/io/detail/file/operations.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"

namespace odeon::io::detail {

using odeon::detail::disk_lane;

/// Gives `done` what `work()` gives or throws on that lane. The caller may be destroyed meanwhile,
/// so the work owns what it uses. It is destroyed before `done` hears.
template <class T, class F>
void run_on_disk(const odeon::detail::io_support& support, disk_lane lane, F work,
                 completion<T> done) {
  support.on_disk(lane, [work = std::optional{std::move(work)}, done = std::move(done)]() mutable {
    result<T> made = odeon::detail::attempt<T>(*work);
    work.reset();
    done(std::move(made));
  });
}

}  // namespace odeon::io::detail
