#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "transfers/bulk_core.hpp"
#include "transfers/bulk_note.hpp"

namespace odeon::detail {

/// The receiving ends of the bulk transfers from one peer. It pairs offers with receives, in order
/// for each tag, and holds the link's frames back behind one that is still on its way. It belongs
/// to the poller. A call with something of the peer's throws if that makes no sense.
class bulk_receivers {
 public:
  bulk_receivers(message_engine& net, peer_link& link, std::function<void(const bulk_note&)> tell)
      : net_{net}, link_{link}, tell_{std::move(tell)} {}

  void receive(std::uint64_t label, std::span<std::byte> into, std::shared_ptr<bulk_core> core);
  void cancel(const bulk_core* core);

  void on_note(const bulk_note& note);
  /// A frame in the lane `bulk`, or any behind one.
  void hold(lane which, fabric::buffer&& frame);

  [[nodiscard]] bool is_idle() const noexcept { return moving_.empty(); }
  void fail_all(const error& cause);

 private:
  struct open_receive {
    std::span<std::byte> into;
    std::shared_ptr<bulk_core> core;
  };

  struct offer {
    std::uint64_t id;
    std::uint64_t size;
    /// One that its sender has withdrawn still takes its receive, so that later ones pair up alike
    /// however the race went.
    result<> status;
  };

  struct moving {
    fabric::region memory;
    bulk_progress progress;
    /// Null for a frame of the link.
    std::shared_ptr<bulk_core> core;
  };

  struct held_frame {
    lane which;
    fabric::buffer frame;
    /// The transfer that has yet to fill it, and its size. Only the first frame's is under way.
    std::optional<std::uint64_t> awaits{};
    std::size_t size = 0;
  };

  void match(std::uint64_t label);
  result<> accept(std::uint64_t id, std::span<std::byte> into, std::shared_ptr<bulk_core> core);
  void turn_down(std::uint64_t id, const error& cause);
  void end(std::uint64_t id, const result<>& status);
  void release_frames();

  message_engine& net_;
  peer_link& link_;
  std::function<void(const bulk_note&)> tell_;
  /// By tag, oldest first.
  std::multimap<std::uint64_t, open_receive> receives_;
  std::multimap<std::uint64_t, offer> offers_;
  /// Before `moving_`, whose regions must go first.
  std::deque<held_frame> held_;
  /// Of those that came whole.
  std::size_t held_bytes_ = 0;
  std::map<std::uint64_t, moving> moving_;
};

}  // namespace odeon::detail
