#pragma once

#include <type_traits>
#include <utility>

#include "site/site.hpp"

namespace odeon::io::detail {

/// Collective: every rank gets what `work(metadata_owner&)` gives or throws on the first.
template <class T, class F>
task<T> consult(site& here, const F& work, bool is_failure_fatal = false) {
  std::pair<fault, T> answer;
  if (here.owner) {
    future<std::pair<fault, T>> asked =
        here.on_disk(disk_lane::catalog, [owner = here.owner, work, is_failure_fatal] {
          result<T> made = odeon::detail::attempt<T>([&] { return work(*owner); });
          if (made) return std::pair{fault{}, *std::move(made)};
          return std::pair{
              fault_of(made.error(), is_failure_fatal || owner->contents().is_broken()), T{}};
        });
    answer = co_await std::move(asked);
  }
  answer = co_await here.talk.broadcast(std::move(answer), 0);
  here.note(answer.first);
  if (answer.first) throw answer.first.as_error();
  co_return std::move(answer.second);
}

}  // namespace odeon::io::detail
