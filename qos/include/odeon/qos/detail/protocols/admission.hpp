#pragma once

// How a client and a server prove to each other that they have one key. Each sends a random
// challenge, and signs both together with what it has to say, so no recorded frame is of use again.
//
//     client: knock  ->  server: challenge  ->  client: proof  ->  server: welcome
//
// These are plain objects that do no I/O. Whoever gets an error sends `write_farewell` and stops.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/qos/detail/protocols/handshake.hpp"

namespace odeon::qos::detail {

using frame_bytes = std::vector<std::byte>;
/// Must never repeat.
using challenge = std::array<std::byte, 32>;

/// What a server tells a client that it admits.
struct admission_terms {
  std::uint64_t incarnation = 0;
  std::uint64_t max_message = 0;
  std::uint64_t queue = 0;
};

struct welcome {
  admission_terms terms;
  /// Of the server's endpoint, or empty if the link stays on this connection.
  frame_bytes address;
};

/// What both ends know.
class admission {
 public:
  /// For the link's hellos, once both challenges are known.
  [[nodiscard]] job_key link_key() const;
  /// What the client has asked for in its knock.
  [[nodiscard]] std::chrono::milliseconds heartbeat() const noexcept { return heartbeat_; }

 protected:
  explicit admission(const std::optional<job_key>& key) noexcept : key_{key} {}

  /// Appends the signature of what the frame holds so far.
  void sign(frame_bytes& frame) const;
  /// Gives what lies between the frame's kind and its signature.
  [[nodiscard]] std::optional<fabric::bytes> verify(fabric::bytes frame, std::byte kind) const;

  std::optional<job_key> key_;
  challenge clients_{};
  challenge servers_{};
  std::chrono::milliseconds heartbeat_{};

 private:
  [[nodiscard]] job_key signature_of(fabric::bytes text) const;
};

class applicant : public admission {
 public:
  /// It asks the server for a heartbeat at that interval, or with 0 for none.
  applicant(const std::optional<job_key>& key, const challenge& own,
            std::chrono::milliseconds heartbeat = {}) noexcept
      : admission{key} {
    clients_ = own;
    heartbeat_ = heartbeat;
  }

  [[nodiscard]] frame_bytes knock(std::uint16_t version = protocol_version) const;
  /// Answers the server's challenge. `address` is that of an endpoint that may offer a better way.
  result<frame_bytes> prove(fabric::bytes frame, fabric::bytes address);
  [[nodiscard]] result<welcome> read_welcome(fabric::bytes frame) const;
};

class responder : public admission {
 public:
  responder(const std::optional<job_key>& key, const challenge& own) noexcept : admission{key} {
    servers_ = own;
  }

  result<frame_bytes> answer_knock(fabric::bytes frame);
  /// Gives the client's address, inside the frame.
  [[nodiscard]] result<fabric::bytes> read_proof(fabric::bytes frame) const;
  [[nodiscard]] frame_bytes write_welcome(const welcome& greeting) const;
};

/// Why one end stops, before or after the welcome. Its format is the same in every version.
frame_bytes write_farewell(const error& reason);
/// Nothing for any other frame. The text is as in `read_refusal`.
std::optional<error> read_farewell(fabric::bytes frame);

/// A key as its file holds it: 64 hexadecimal digits, which white space may surround.
std::string key_to_text(const job_key& key);
std::optional<job_key> key_from_text(std::string_view text);

}  // namespace odeon::qos::detail
