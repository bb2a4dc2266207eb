#include "move/direct.hpp"

#include "move/places.hpp"
#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

/// On average: what the kernel gathers as fast as a copy would, and what is worth a call of its
/// own.
constexpr std::uint64_t shortest_gathered_run = 512;
constexpr std::uint64_t shortest_direct_call = 32 << 10;

bool follows(const segment& last, const segment& next) noexcept {
  return last.address && next.address == *last.address + last.memory.size();
}

}  // namespace

std::vector<segment> direct_segments(const duty& job, int member, bool is_read) {
  const share& part = *job.part;
  const contribution& only = job.contributions.front();
  if (part.facts.way != access::plain || job.contributions.size() != 1 || only.member != member)
    return {};
  const fragment& own = part.requests.fragments()[only.fragment];
  const std::size_t size = part.facts.element_size();
  if (!own.is_verbatim || (own.runs > 1 && own.elements * size < own.runs * shortest_gathered_run))
    return {};

  std::vector<segment> segments;
  std::uint64_t calls = 0;
  part.requests.walk(own, [&](const request& owner, const stripe& runs) {
    for (std::uint64_t run = 0; run < runs.count; ++run) {
      const std::uint64_t begin = runs.offset + run * runs.stride;
      for_each_piece(
          part.places, {begin, begin + runs.length}, [&](interval piece, const place* at) {
            segment next{
                {},
                {in_memory(owner, runs).first + (run * runs.step + piece.begin - begin) * size,
                 (piece.end - piece.begin) * size}};
            if (at != nullptr) next.address = address_of(piece.begin, *at, part.facts);
            const bool continues = !segments.empty() && follows(segments.back(), next);
            if (continues && std::to_address(segments.back().memory.end()) == next.memory.data()) {
              std::span<std::byte>& last = segments.back().memory;
              last = {last.data(), last.size() + next.memory.size()};
            } else {
              calls += continues && !is_read ? 0 : 1;
              segments.push_back(next);
            }
          });
    }
  });
  if (calls > 1 && own.elements * size < calls * shortest_direct_call) segments.clear();
  return segments;
}

file_statistics write_segments(stored_file& file, std::span<const segment> segments) {
  file_statistics done;
  std::vector<fabric::bytes> parts;
  for (std::size_t first = 0; first < segments.size(); first += parts.size()) {
    const std::optional<std::uint64_t> address = segments[first].address;
    if (!address) throw error{errc::malformed, "the metadata owner has made no room for a write"};
    parts.assign(1, segments[first].memory);
    for (std::size_t at = first + 1;
         at < segments.size() && follows(segments[at - 1], segments[at]); ++at)
      parts.emplace_back(segments[at].memory);
    file.write(*address, parts);
    ++done.disk_writes;
  }
  for (const segment& each : segments) done.bytes_written += each.memory.size();
  done.bytes_direct = done.bytes_written;
  return done;
}

file_statistics read_segments(stored_file& file, std::span<const segment> segments,
                              const layout& facts) {
  file_statistics done;
  for (const auto& [address, memory] : segments) {
    address ? file.read(*address, memory) : fill_with(memory, facts.fill);
    done.bytes_direct += memory.size();
  }
  return done;
}

}  // namespace odeon::io::detail
