#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

namespace odeon::detail {

/// Stands between a rank under test and its files. Any thread may call it.
struct disk_gate {
  /// Throws if a change is to fail. `growth` is what it adds to a file.
  std::function<void(bool is_write, std::uint64_t growth)> admit;
  /// If so, nothing waits for the real disk, and only one thread calls the rest.
  bool is_simulated = false;
  /// The rank was killed, and its objects are still to be destroyed. They must touch no file.
  bool is_dead = false;
  /// Closes its files then.
  std::function<void()> on_death{};

  /// For the layer above, which makes its storage once.
  std::once_flag made{};
  std::shared_ptr<void> storage{};
};

}  // namespace odeon::detail
