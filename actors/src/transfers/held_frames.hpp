#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "transfers/placeholder.hpp"

namespace odeon::detail {

class bulk_table;

/// Receives the parts of one link's large frames, and holds its later frames back until they are
/// there. It belongs to the poller. A call throws if what the peer has sent makes no sense.
class held_frames : public std::enable_shared_from_this<held_frames> {
 public:
  held_frames(bulk_table& table, peer_link& link) noexcept : table_{table}, link_{link} {}

  /// A frame in the lane `bulk`, or any behind one.
  void add(lane which, fabric::buffer&& frame);

 private:
  struct entry {
    lane which;
    fabric::buffer frame;
    attachment_list attached{};
    /// Those that are not there yet.
    std::size_t missing_parts = 0;
    /// Of a frame that has parts. The others count in `whole_bytes_`.
    std::size_t reserved_bytes = 0;
  };

  struct announced {
    std::shared_ptr<entry> held;
    placeholder parts;
  };

  /// Delivers the frames that are whole, and starts the transfers that there is room for.
  void move_on();
  void start(const announced& next);
  void receive_part(const std::shared_ptr<entry>& held, std::uint64_t id,
                    std::span<std::byte> into);

  bulk_table& table_;
  peer_link& link_;
  std::deque<std::shared_ptr<entry>> held_;
  /// Those of `held_` that have no memory for their parts yet.
  std::deque<announced> unstarted_;
  std::size_t whole_bytes_ = 0;
  std::size_t reserved_bytes_ = 0;
};

}  // namespace odeon::detail
