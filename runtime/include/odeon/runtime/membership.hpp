#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace odeon {

/// A job whose processes already know each other, such as those of an MPI communicator.
struct membership {
  int rank = 0;
  int size = 1;
  /// Does what `MPI_Allgather` does: every rank gives as many bytes as the others, and `all` takes
  /// them in the order of their ranks. Only the runtime's constructor calls it, a few times, on the
  /// calling thread.
  std::function<void(std::span<const std::byte> mine, std::span<std::byte> all)> allgather;
};

}  // namespace odeon
