#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

class scheduler;

/// One record tells of all the one-way messages of a client that were handled within this time.
inline constexpr duration receipt_delay = std::chrono::milliseconds{1};

/// Tells the rank that listens what has become of the clients' one-way messages that it has passed
/// on to this one. Any thread may call it.
class relay_receipts {
 public:
  explicit relay_receipts(scheduler& pool) noexcept : pool_{pool} {}

  /// Before `note_done`, for one that no handler has finished.
  void note_failed(peer_link& from, std::uint64_t client, std::string_view cause);
  void note_done(const peer_link& from, std::uint64_t client);

 private:
  void send_counts();

  scheduler& pool_;
  spin_lock lock_;
  /// By the rank that listens, and its number for the client.
  std::map<std::pair<int, std::uint64_t>, std::uint64_t> done_;
};

}  // namespace odeon::detail
