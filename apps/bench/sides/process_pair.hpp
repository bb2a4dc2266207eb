#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <vector>

namespace bench {

/// Two processes without a launcher: the constructor forks, and returns in both. It must run before
/// any thread starts. The follower dies with the leader, and both after half a minute, so neither
/// spins for ever on a partner that has failed.
class process_pair {
 public:
  process_pair();
  process_pair(const process_pair&) = delete;
  process_pair& operator=(const process_pair&) = delete;
  ~process_pair();

  /// 0 in the leader, 1 in the follower.
  [[nodiscard]] int rank() const noexcept { return follower_ == 0 ? 1 : 0; }

  /// Gives `mine` to the other process, and waits for what that gives.
  [[nodiscard]] std::vector<std::byte> exchange(std::span<const std::byte> mine) const;

  /// Waits for the other process to get here too.
  void meet() const;

  /// In the leader, waits for the follower to exit, and throws if it failed.
  void join() const;

 private:
  int socket_ = -1;
  pid_t follower_ = 0;
};

}  // namespace bench
