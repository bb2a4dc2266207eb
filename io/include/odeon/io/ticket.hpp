#pragma once

#include <memory>
#include <utility>

#include "odeon/personas/future.hpp"

namespace odeon::io {

namespace detail {
class landing;
}

/// The completion of a read or a write that waits for the next `synchronize`. It costs less than a
/// future, may be dropped, and belongs to no persona.
class ticket {
 public:
  /// Tickets come from blobs.
  explicit ticket(std::shared_ptr<detail::landing> state) noexcept : state_{std::move(state)} {}

  /// A future of the calling persona.
  operator future<>() const;
  auto operator co_await() const { return operator future<>().operator co_await(); }
  [[nodiscard]] auto result() const { return operator future<>().result(); }
  void wait() const { operator future<>().wait(); }

 private:
  std::shared_ptr<detail::landing> state_;
};

}  // namespace odeon::io
