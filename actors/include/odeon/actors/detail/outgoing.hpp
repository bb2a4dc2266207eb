#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "odeon/actors/detail/connection.hpp"
#include "odeon/actors/detail/network.hpp"
#include "odeon/actors/detail/wire.hpp"
#include "odeon/personas/detail/home.hpp"

namespace odeon::detail {

/// A persona's batch of calls for one peer.
struct stage {
  void submit(bool urgent = false) {
    if (frame.size() > sizeof(qos::frame_header)) link->submit(frame, urgent);
    batch.clear();
    // The link keeps a large frame, and then there is none to write in.
    if (frame.size() != 0) frame.resize(sizeof(qos::frame_header));
  }

  connection* link = nullptr;
  fabric::buffer frame;
  qos::batch batch;
  bool listed = false;
};

/// The running persona's batch for that link, if it is the one that it last wrote in.
inline stage* open_stage(const connection& link) noexcept {
  const home* const sender = current_context != nullptr ? current_context->active : nullptr;
  stage* const latest = sender != nullptr ? sender->latest_stage : nullptr;
  return latest != nullptr && latest->link == &link && latest->frame.size() != 0 ? latest : nullptr;
}

/// Writes where there is known to be room.
struct short_writer {
  /// Below the least `max_message`.
  static constexpr std::size_t largest_record = 512;
  static constexpr std::size_t largest_size = 10;

  void write(const void* source, std::size_t size) noexcept {
    std::memcpy(next, source, size);
    next += size;
  }

  void write_size(std::uint64_t size) noexcept {
    for (; size >= 0x80; size >>= 7) *next++ = static_cast<std::byte>(size | 0x80);
    *next++ = static_cast<std::byte>(size);
  }

  std::byte* next;
};

/// Does the work of `outgoing` in the lane `calls`, at half the cost, for a record that
/// `fill(short_writer&)` makes of at most `Most` bytes. Returns false if it has done nothing.
template <std::size_t Most, class Fill>
[[gnu::always_inline]] inline bool try_send_short(network& net, connection& link,
                                                  std::uint32_t kind, Fill fill) {
  if constexpr (Most <= short_writer::largest_record) {
    if (stage* const place = open_stage(link)) [[likely]] {
      const std::size_t start = place->frame.size();
      place->frame.reserve(start + qos::record_header_size + Most);
      std::byte* const body = place->frame.data() + start + qos::record_header_size;
      short_writer out{body};
      fill(out);
      const auto size = static_cast<std::size_t>(out.next - body);
      qos::write_record_header(body - qos::record_header_size, kind, size);
      const std::size_t end = start + qos::record_header_size + size;
      place->frame.resize(end);
      if (place->batch.add(end, link.bursts(), net.time())) place->submit();
      return true;
    }
  }
  return false;
}

/// Where a record is written: a persona's own batch of calls, or else a buffer that is then
/// appended to the link's shared queue.
class record_place {
 protected:
  record_place(network& net, connection& link, lane which) : net_{net}, link_{link}, lane_{which} {
    if (stage* const latest = which == lane::calls ? open_stage(link) : nullptr) [[likely]] {
      stage_ = latest;
      frame_ = &latest->frame;
    } else {
      find_frame();
    }
    record_start_ = frame_->size();
    frame_->resize(record_start_ + qos::record_header_size);
  }

  network& net_;
  connection& link_;
  lane lane_;
  stage* stage_ = nullptr;
  fabric::buffer own_;
  fabric::buffer* frame_;
  std::size_t record_start_;

 private:
  void find_frame();
};

/// One record on its way to a peer. Encode into it, then `send`. If that is never called, nothing
/// leaves. It takes credit without asking: the caller checks the limits that apply.
class outgoing : record_place, public writer {
 public:
  outgoing(network& net, connection& link, lane which)
      : record_place{net, link, which},
        writer{*frame_, link.max_message(), &link.handles(), link.rank()} {}
  outgoing(const outgoing&) = delete;
  outgoing& operator=(const outgoing&) = delete;
  ~outgoing() {
    if (frame_ != nullptr) [[unlikely]]
      take_back();
  }

  /// Unless it is `urgent`, a record in a burst waits for more.
  void send(std::uint32_t kind, bool urgent = false) {
    fabric::buffer& frame = *std::exchange(frame_, nullptr);
    qos::write_record_header(frame.data() + record_start_, kind, written());
    if (stage_ == nullptr) return append(urgent);
    if (urgent || stage_->batch.add(frame.size(), link_.bursts(), net_.time()))
      stage_->submit(urgent);
  }

 private:
  void append(bool urgent);
  void take_back();
};

}  // namespace odeon::detail
