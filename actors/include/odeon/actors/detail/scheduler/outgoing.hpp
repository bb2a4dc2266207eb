#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/actors/detail/scheduler/staged_calls.hpp"

namespace odeon::detail {

/// Where a record is written: a persona's own batch of calls, or else a buffer that is then
/// appended to the link's shared queue.
class record_place {
 protected:
  record_place(message_engine& net, peer_link& link, lane which)
      : net_{net},
        link_{link},
        lane_{which},
        batch_{which == lane::calls ? staged_calls::open(net, link) : nullptr},
        frame_{batch_ != nullptr ? &batch_->frame() : own_frame()},
        record_start_{frame_->size()} {
    frame_->resize(record_start_ + qos::record_header_size);
  }

  message_engine& net_;
  peer_link& link_;
  lane lane_;
  staged_calls* batch_;
  fabric::buffer own_;
  fabric::buffer* frame_;
  std::size_t record_start_;

 private:
  fabric::buffer* own_frame();
};

/// One record on its way to a peer. Encode into it, then `send`. If that is never called, nothing
/// leaves. It takes credit without asking: the caller checks the limits that apply.
class outgoing : record_place, public writer {
 public:
  outgoing(message_engine& net, peer_link& link, lane which)
      : record_place{net, link, which},
        writer{*frame_, link.max_message(), &link.handles(), link.rank()} {}
  outgoing(const outgoing&) = delete;
  outgoing& operator=(const outgoing&) = delete;
  ~outgoing() {
    if (frame_ != nullptr) [[unlikely]]
      take_back();
  }

  /// From now on, large ranges for another rank go beside the record. Only for a record whose
  /// handler gives `peer_link::attached` to its reader.
  void allow_attachments() noexcept {
    if (link_.rank() != net_.rank()) accept_attachments();
  }

  /// Unless it is `urgent`, a record in a burst waits for more.
  void send(std::uint32_t kind, bool urgent = false) {
    if (has_attachments()) [[unlikely]]
      return send_attached(kind);
    fabric::buffer& frame = *std::exchange(frame_, nullptr);
    qos::write_record_header(frame.data() + record_start_, kind, written());
    batch_ != nullptr ? batch_->added(urgent) : append(urgent);
  }

 private:
  void append(bool urgent);
  void send_attached(std::uint32_t kind);
  void take_back();
};

}  // namespace odeon::detail
