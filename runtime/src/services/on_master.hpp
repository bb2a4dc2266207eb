#pragma once

#include <utility>

#include "odeon/runtime/runtime.hpp"

namespace odeon::detail {

/// Runs a task on the master persona, for a caller anywhere.
template <class T>
future<T> run_on_master(runtime& rt, task<T> work) {
  auto [outcome, done] = make_future<T>();
  static_cast<progress_engine&>(rt).introduce(this_context());
  rt.master().post([work = std::move(work), done = std::move(done)]() mutable {
    drive(std::move(work), std::move(done)).launch(this_home());
  });
  return std::move(outcome);
}

}  // namespace odeon::detail
