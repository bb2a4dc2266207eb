#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "odeon/qos/channel_set.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// A frame is records, end to end. Each is twice its reader's number for the channel, plus one if a
/// receiver wrote it; then its size in 16 bits, and what the component wrote.
struct channel_record {
  static constexpr std::size_t largest_header = largest_varint + sizeof(std::uint16_t);
  static constexpr channel_id largest_channel = ~channel_id{0} / 2;

  /// Throws `errc::malformed`.
  static channel_record take(wire_reader& in) {
    const std::uint64_t address = in.varint();
    return {address / 2, address % 2 != 0, in.take(in.fixed<std::uint16_t>())};
  }

  channel_id channel = 0;
  bool is_answer = false;
  fabric::bytes body;
};

/// The two halves of a component at one end, and the way between their records and frames.
class component_pair : protected listener {
 public:
  [[nodiscard]] bool is_bare() const noexcept { return is_bare_; }
  [[nodiscard]] time_point answer_due() const noexcept { return receiver_->due(); }
  [[nodiscard]] time_point data_due() const noexcept { return sender_->due(); }

  void read(const channel_record& record, time_point now) {
    if (record.is_answer) {
      sender_->read(record.body, now);
    } else {
      receiver_->read(record.body, now);
    }
  }

  // Each of these appends at most one record, and returns whether it did.
  bool write_answer(wire_writer& frame, time_point now);
  bool write_data(wire_writer& frame, time_point now);

 protected:
  component_pair(const component& type, const attributes& settings, const channel_set_options& path,
                 fabric::buffer_pool& pool, std::size_t max_message);

  [[nodiscard]] sender& sending() const noexcept { return *sender_; }
  [[nodiscard]] receiver& receiving() const noexcept { return *receiver_; }
  /// The peer's number for it.
  [[nodiscard]] channel_id address() const noexcept { return address_; }
  void set_address(channel_id address) noexcept { address_ = address; }
  /// Only `is_bare` and `address` may follow.
  void free_halves() noexcept {
    sender_.reset();
    receiver_.reset();
  }

 private:
  template <class Half>
  bool write(Half& half, bool is_answer, wire_writer& frame, time_point now);

  bool is_bare_;
  std::size_t record_size_;
  channel_id address_ = 0;
  std::unique_ptr<sender> sender_;
  std::unique_ptr<receiver> receiver_;
};

}  // namespace odeon::qos::detail
