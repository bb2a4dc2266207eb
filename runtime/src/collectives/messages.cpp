#include "collectives/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "calls/function_table.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/staged_calls.hpp"
#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {
namespace {

constexpr auto collective_names = std::to_array<const char*>({"barrier",
                                                              "allreduce",
                                                              "allgather",
                                                              "alltoallv",
                                                              "inclusive_scan",
                                                              "exclusive_scan",
                                                              "split",
                                                              "route",
                                                              "create",
                                                              "allreduce_into",
                                                              "reduce_scatter_into",
                                                              "reduce_scatterv_into",
                                                              "inclusive_scan_into",
                                                              "exclusive_scan_into",
                                                              "allgather_into",
                                                              "allgatherv_into",
                                                              "alltoall_into",
                                                              "alltoallv_into",
                                                              "neighbors",
                                                              "exchange",
                                                              "broadcast",
                                                              "reduce",
                                                              "gather",
                                                              "scatter",
                                                              "broadcast_into",
                                                              "reduce_into",
                                                              "gather_into",
                                                              "gatherv_into",
                                                              "scatter_into",
                                                              "scatterv_into"});
static_assert(collective_names.size() == static_cast<std::size_t>(last_collective_kind) + 1);

constexpr std::size_t record_start = sizeof(qos::frame_header);
constexpr std::size_t body_start = record_start + qos::record_header_size;

[[gnu::always_inline]] inline void put_signature(auto& out, const collective_signature& call) {
  out.write(&call.kind, sizeof call.kind);
  out.write(&call.operation, sizeof call.operation);
  out.write(&call.type, sizeof call.type);
  if (has_root(call.kind)) out.write_size(static_cast<std::uint32_t>(call.root));
  out.write_size(call.count);
}

std::string describe_difference(const collective_signature& first,
                                const collective_signature& second) {
  if (first.kind != second.kind)
    return fmt::format("{} and {}", name_of(first.kind), name_of(second.kind));
  if (first.root != second.root)
    return fmt::format("with roots {} and {}", first.root, second.root);
  if (first.type != second.type) return "with values of different types";
  if (first.operation != second.operation) return "with different operations";
  if (first.kind == collective_kind::allgatherv_into ||
      first.kind == collective_kind::reduce_scatterv_into)
    return "with different counts";
  return fmt::format("with counts of {} and {}", first.count, second.count);
}

}  // namespace

const char* name_of(collective_kind kind) noexcept {
  return collective_names[static_cast<std::size_t>(kind)];
}

error renamed(std::string_view call, const error& cause) {
  std::string_view text = cause.what();
  if (text.starts_with("rpc to ")) return {cause.code(), fmt::format("{}{}", call, text.substr(3))};
  const std::size_t colon = text.find(": ");
  if (colon != std::string_view::npos &&
      std::ranges::count(collective_names, text.substr(0, colon)) != 0)
    text.remove_prefix(colon + 2);
  return {cause.code(), fmt::format("{}: {}", call, text)};
}

void collective_address::send_step(int rank, const collective_signature& call,
                                   fabric::bytes body) const {
  peer_link& link = net.to(rank);
  if (staged_calls* const earlier = staged_calls::find(link);
      earlier != nullptr && !earlier->empty())
    earlier->submit(true);
  // A short frame is made here, and not in its cell. The receiver polls that cache line, and would
  // take it back between two stores that are far apart.
  // NOLINTNEXTLINE(*-member-init): only what is written is sent.
  std::array<std::byte, fabric::shm::cell::inline_bytes> head;
  static_assert(body_start + largest_step_heading <= sizeof head);
  short_writer out{&head[body_start]};
  out.write_size(team);
  out.write_size(number);
  put_signature(out, call);
  const auto used = static_cast<std::size_t>(out.next - head.data());
  qos::write_record_header(&head[record_start], collective_record, used - body_start + body.size());
  if (body.size() == sizeof(double)) {
    out.write(std::exchange(body, {}).data(), sizeof(double));
  } else if (!body.empty() && body.size() <= head.size() - used) {
    out.write(body.data(), body.size());
    body = {};
  }
  const auto size = static_cast<std::size_t>(out.next - head.data());
  const auto fill = [&](std::byte* record) {
    constexpr std::size_t first = fabric::shm::cell::first_line_bytes;
    if (size > first) std::memcpy(record + first - record_start, &head[first], head.size() - first);
    std::atomic_signal_fence(std::memory_order_release);
    std::memcpy(record, &head[record_start], first - record_start);
    return size - record_start;
  };
  if (!body.empty() || !link.try_send_in_place(lane::calls, fill))
    link.send_joined({head.data(), size}, body);
}

void collective_address::send_chunk(int rank, const chunk_header& header,
                                    fabric::bytes body) const {
  std::array<std::byte, chunk_heading_size> head{};
  std::byte* const header_place = &head[chunk_heading_size - sizeof header];
  qos::write_record_header(&head[record_start], collective_record,
                           chunk_heading_size - body_start + body.size());
  short_writer out{&head[body_start]};
  out.write_size(team);
  out.write_size(number);
  out.write(&chunk_tag, 1);
  *out.next = static_cast<std::byte>(header_place - out.next - 1);
  std::memcpy(header_place, &header, sizeof header);
  net.to(rank).send_joined(head, body);
}

void collective_address::turn_away(int sender, reader in) const {
  if (in.read_byte() != chunk_tag) return;
  if (const chunk_header header = read_chunk_header(in);
      header.what == chunk_header::kind::watched_data ||
      header.what == chunk_header::kind::key_wanted)
    send_chunk(sender, {0, header.stream, chunk_header::kind::refused});
}

chunk_header read_chunk_header(reader& in) {
  static_cast<void>(in.take(in.read_byte()));
  chunk_header header;
  in.read(&header, sizeof header);
  if (header.what > chunk_header::kind::refused) reader::reject("a chunk is of an unknown kind");
  return header;
}

void write_signature(writer& out, const collective_signature& call) {
  put_signature(out, call);
}

collective_signature read_signature(std::uint8_t tag, reader& in) {
  if (tag > static_cast<std::uint8_t>(last_collective_kind))
    reader::reject("a collective is of an unknown kind");
  collective_signature call{static_cast<collective_kind>(tag), in.read_byte()};
  decode(in, call.type);
  if (has_root(call.kind)) call.root = static_cast<int>(in.read_size());
  call.count = in.read_size();
  return call;
}

[[gnu::cold, gnu::noinline]] void write_failure(writer& out, const error& cause) {
  constexpr std::size_t longest_text = 400;
  encode(out, cause.code());
  encode(out, std::string_view{cause.what()}.substr(0, longest_text));
}

[[gnu::cold, gnu::noinline]] error read_failure(reader& in) {
  const auto code = decode<errc>(in);
  return {code, decode<std::string>(in)};
}

[[gnu::cold, gnu::noinline]] error failure_of(collective_kind kind, const error& cause) {
  return {cause.code(), fmt::format("{}: {}", name_of(kind), cause.what())};
}

[[gnu::cold, gnu::noinline]] error gave_up(int rank) {
  return {errc::cancelled, fmt::format("rank {} gave up before it started", rank)};
}

[[gnu::cold, gnu::noinline]] error mismatch(int one, collective_signature first, int other,
                                            collective_signature second) {
  if (one > other) {
    std::swap(one, other);
    std::swap(first, second);
  }
  return {errc::misuse, fmt::format("ranks {} and {} called different collectives: {}", one, other,
                                    describe_difference(first, second))};
}

}  // namespace odeon::detail
