#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/qos/detail/engine/lane.hpp"

namespace odeon::detail {

/// The body of a frame in the lane `bulk`. It stands for a frame whose parts come by transfers, and
/// is the offer of each: first the attachments, and then the frame itself if that is large.
struct placeholder {
  struct attached_part {
    std::size_t place = 0;
    std::uint64_t container_tag = 0;
    std::size_t size = 0;
  };

  /// Throws `errc::malformed`, also for parts of more than `most_bytes` in all.
  static placeholder read(fabric::bytes body, std::size_t most_bytes);
  void write(writer& out) const;

  [[nodiscard]] bool is_frame_apart() const noexcept { return frame_size >= smallest_bulk_frame; }
  [[nodiscard]] std::size_t total_size() const noexcept;

  lane which = lane::calls;
  /// The number of the first transfer. The others follow it.
  std::uint64_t first_id = 0;
  std::size_t frame_size = 0;
  std::vector<attached_part> attached{};
  /// Empty if the frame is apart.
  fabric::bytes frame{};
};

}  // namespace odeon::detail
