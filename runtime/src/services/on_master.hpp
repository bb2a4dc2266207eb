#pragma once

#include <utility>

#include "odeon/runtime/runtime.hpp"

namespace odeon::detail {

/// Runs a task on the master persona, for a caller anywhere.
template <class T>
void run_on_master(runtime& rt, task<T> work, completion<T> done) {
  rt.master().post([work = std::move(work), done = std::move(done)]() mutable {
    drive(std::move(work), std::move(done)).launch(this_executor());
  });
}

}  // namespace odeon::detail
