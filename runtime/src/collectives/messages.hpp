#pragma once

// A collective's message is its team's id, its number, and then one of these:
//   a step:     its signature, which starts with its kind, and what the step carries;
//   a failure:  `failure_tag`, and an error's code and text;
//   a part:     `part_tag`, its sender's team rank, and a failure or `value_tag` and a value;
//   a chunk:    `chunk_tag`, a count of padding bytes, those, a `chunk_header`, and the bytes.

#include <cstddef>
#include <cstdint>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

/// Above every `collective_kind`.
inline constexpr std::uint8_t value_tag = 0x40;
inline constexpr std::uint8_t part_tag = 0x41;
inline constexpr std::uint8_t chunk_tag = 0x42;
inline constexpr std::uint8_t failure_tag = 0x80;

/// More than this goes in chunks, which spread the work over the ranks and are copied less.
inline constexpr std::size_t longest_in_a_step = std::size_t{8} << 10;

/// The team's id, the collective's number and its signature.
inline constexpr std::size_t largest_step_heading = 41;

struct chunk_header {
  enum class kind : std::uint32_t {
    data,
    /// Its receiver answers with `consumed`, once it has.
    watched_data,
    /// It is empty. Its receiver answers with `key` if the sender may put the data into its place,
    /// and otherwise with `consumed`.
    key_wanted,
    /// Stands for data that has been put. Its 8 bytes say how much.
    placed,
    /// Takes the place of the remaining data. Its bytes are an error's code and text.
    failure,
    /// These three go back to the sender. The last says that no more data is wanted.
    consumed,
    key,
    refused,
  };

  /// Where its bytes start in their stream, or how much of that has been consumed.
  std::uint64_t offset = 0;
  /// Tells apart the streams of one collective from one rank to another.
  std::uint32_t stream = 0;
  kind what = kind::data;
};

/// All that stands before a chunk's bytes in its frame, so that those start on a cache line.
inline constexpr std::size_t chunk_heading_size = 64;

/// Where the messages of one collective go.
struct collective_address {
  message_engine& net;
  std::uint64_t team;
  std::uint64_t number;

  /// To a rank of the job. `body` is copied at most once.
  void send_step(int rank, const collective_signature& call, fabric::bytes body) const;
  void send_chunk(int rank, const chunk_header& header, fabric::bytes body = {}) const;
  /// For a message, from its tag on, that nobody wants. If its sender waits for an answer, this
  /// tells it to stop.
  void turn_away(int sender, reader in) const;
};

/// Both follow the tag. They throw `errc::malformed`.
collective_signature read_signature(std::uint8_t tag, reader& in);
chunk_header read_chunk_header(reader& in);
void write_signature(writer& out, const collective_signature& call);

void write_failure(writer& out, const error& cause);
error read_failure(reader& in);

/// The error under the collective's name.
error failure_of(collective_kind kind, const error& cause);
/// For a rank of the job whose options ended a collective before it started.
error gave_up(int rank);
/// For two ranks of the job whose signatures differ.
error mismatch(int one, collective_signature first, int other, collective_signature second);

}  // namespace odeon::detail
