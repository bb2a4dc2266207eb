#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/actors/detail/connection.hpp"
#include "odeon/actors/detail/network.hpp"
#include "odeon/actors/detail/wire.hpp"

namespace odeon::detail {

struct stage;

/// Where a record is written: a persona's own batch of calls, or else a buffer that is then
/// appended to the link's shared queue.
class record_place {
 protected:
  record_place(network& net, connection& link, lane which);

  network& net_;
  connection& link_;
  lane lane_;
  stage* stage_ = nullptr;
  fabric::buffer own_;
  fabric::buffer* frame_ = &own_;
  std::size_t record_start_ = 0;
};

/// One record on its way to a peer. Encode into it, then `send`. If that is never called, nothing
/// leaves. It takes credit without asking: the caller checks the limits that apply.
class outgoing : record_place, public writer {
 public:
  outgoing(network& net, connection& link, lane which)
      : record_place{net, link, which},
        writer{*frame_, net.settings().max_message, &net.handles(), link.rank()} {}
  outgoing(const outgoing&) = delete;
  outgoing& operator=(const outgoing&) = delete;
  ~outgoing() {
    if (frame_ != nullptr) [[unlikely]]
      frame_->resize(record_start_);
  }

  void send(std::uint32_t kind);
};

}  // namespace odeon::detail
