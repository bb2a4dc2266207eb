#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/qos/detail/protocols/peer.hpp"

namespace odeon::qos {

inline constexpr std::uint16_t protocol_version = 1;

/// The secret that a job's members share.
using job_key = std::array<std::byte, 32>;

/// Fills `out` from the system's secure generator.
void fill_random(std::span<std::byte> out);

/// What the first frame in each direction of a link says. It is signed with the key and names both
/// incarnations, so it needs no answer before data follows it, and is worthless on any other link.
struct hello {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint64_t from_incarnation = 0;
  std::uint64_t to_incarnation = 0;
  std::uint64_t soft_limit = 0;  ///< The sender's, so that the receiver returns credit in time.
};

std::vector<std::byte> write_hello(const hello& greeting, const job_key& key,
                                   std::uint16_t version = protocol_version);

/// Fails unless the frame is of this version, signed with `key`, and addressed to `self`.
result<hello> read_hello(fabric::bytes frame, const job_key& key, const peer& self);

/// The answer to a hello that failed. Its format is the same in every version.
std::vector<std::byte> write_refusal(const error& reason);

/// The reason in a refusal, cut short and reduced to printable characters: it is not signed.
std::string read_refusal(fabric::bytes frame);

}  // namespace odeon::qos
