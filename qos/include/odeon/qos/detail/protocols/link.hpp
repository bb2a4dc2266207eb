#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/qos/detail/protocols/credit.hpp"
#include "odeon/qos/detail/protocols/frame.hpp"
#include "odeon/qos/detail/protocols/handshake.hpp"
#include "odeon/qos/detail/protocols/peer.hpp"

namespace odeon::qos {

/// The protocol between two peers over a reliable, ordered transport. It does no I/O: its owner
/// hands it frames, and sends what it makes.
///
/// The sending half (`greet`, `seal`) and the receiving half (`accept_hello`, `accept`) each take
/// one caller at a time, and may run beside each other.
class link {
 public:
  link(const peer& self, const peer& other, credit_limits limits) noexcept
      : self_{self}, other_{other}, sending_{limits} {}

  [[nodiscard]] const peer& other() const noexcept { return other_; }
  [[nodiscard]] send_credit& sending() noexcept { return sending_; }
  [[nodiscard]] const send_credit& sending() const noexcept { return sending_; }
  [[nodiscard]] receive_credit& receiving() noexcept { return receiving_; }
  [[nodiscard]] const receive_credit& receiving() const noexcept { return receiving_; }

  [[nodiscard]] bool greeted() const noexcept { return greeted_; }

  /// The hello, which must leave before the first sealed frame.
  [[nodiscard]] std::vector<std::byte> greet(const job_key& key);

  /// Fills in the header at the start of `frame`. Frames must leave in the order of their sealing.
  void seal(std::span<std::byte> frame, std::uint8_t lane) noexcept {
    // As two whole words, which the transport can read back at once.
    const std::uint64_t first = static_cast<std::uint64_t>(frame_kind::data) |
                                std::uint64_t{lane} << 8 * offsetof(frame_header, lane) |
                                std::uint64_t{next_out_++} << 8 * offsetof(frame_header, sequence);
    const std::uint64_t returned = receiving_.report();
    std::memcpy(frame.data(), &first, sizeof first);
    std::memcpy(frame.data() + offsetof(frame_header, returned), &returned, sizeof returned);
  }

  /// Takes what `read_hello` has verified. Fails for another incarnation, or a second hello.
  result<> accept_hello(const hello& greeting);

  /// Checks a data frame's header, takes the credit that it returns, and gives its lane. Throws
  /// `errc::malformed`, after which the link must not be used.
  std::uint8_t accept(fabric::bytes frame) {
    frame_header header;
    if (frame.size() < sizeof header) reject("a frame is shorter than its header");
    std::memcpy(&header, frame.data(), sizeof header);
    if (!proven_) reject("a frame came before the hello");
    if (header.kind != frame_kind::data) reject("a frame is of an unknown kind");
    if (header.sequence != next_in_++) reject("a frame was lost or repeated");
    if (!sending_.refund(header.returned)) reject("a frame returns credit that was never taken");
    return header.lane;
  }

  /// As `accept`, for a sound frame in that lane that `wants()`. Returns false for any other, which
  /// may then still go to `accept`.
  [[nodiscard]] bool try_accept(fabric::bytes frame, std::uint8_t lane,
                                const auto& wants) noexcept {
    frame_header header;
    if (frame.size() < sizeof header) return false;
    std::memcpy(&header, frame.data(), sizeof header);
    if (!proven_ || header.kind != frame_kind::data || header.lane != lane ||
        header.sequence != next_in_ || !sending_.refund(header.returned) || !wants())
      return false;
    ++next_in_;
    return true;
  }

 private:
  [[noreturn]] static void reject(const char* reason);

  peer self_;
  peer other_;
  send_credit sending_;
  receive_credit receiving_;
  std::uint32_t next_out_ = 0;
  std::uint32_t next_in_ = 0;
  bool greeted_ = false;
  bool proven_ = false;
};

}  // namespace odeon::qos
