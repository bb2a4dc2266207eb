#pragma once

#include <atomic>
#include <cstdint>

namespace odeon::detail {

/// What has passed over one link since it opened. Any thread may read it.
struct link_counts {
  using count = std::atomic<std::uint64_t>;

  [[nodiscard]] std::uint64_t bytes_sent() const noexcept {
    return frame_bytes_sent.load() + other_bytes_sent.load();
  }

  // The link writes these under its lock. The probes for a deadlock are no frames here.
  count frames_sent{0};
  count frame_bytes_sent{0};

  // Any thread adds to these.
  /// Of channels and transfers.
  count other_bytes_sent{0};
  /// Of the large frames and attachments that bulk transfers are still carrying.
  count bytes_in_transfer{0};

  // The poller writes these.
  count frames_received{0};
  count bytes_received{0};
  /// The credit of the messages that have reached their mailboxes.
  count arrived{0};
};

}  // namespace odeon::detail
