#include "move/window.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "move/places.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {
namespace {

/// A write costs about as much as copying this much twice.
constexpr std::uint64_t largest_sieved_hole = 4 << 10;
constexpr std::uint64_t largest_sieve = 256 << 10;

/// The first run, with as many more as are worth writing together.
interval span_to_write(const window& source, interval run, std::uint64_t end) {
  const std::size_t size = source.part->facts.element_size();
  for (;;) {
    const interval next = source.next_run({run.end, end});
    if (next.begin == end || (next.begin - run.end) * size > largest_sieved_hole ||
        (next.end - run.begin) * size > largest_sieve)
      return run;
    run.end = next.end;
  }
}

template <class F>
void for_each_hole(const window& source, const interval& within, F visit) {
  for (interval hole = source.next_run(within, false); hole.begin < hole.end;
       hole = source.next_run({hole.end, within.end}, false))
    visit(hole);
}

std::string deflated(std::span<const std::byte> chunk, int level) {
  uLongf size = compressBound(chunk.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(chunk.data()), chunk.size(), level) != Z_OK)
    throw std::bad_alloc{};
  packed.resize(size);
  return packed;
}

}  // namespace

void window::put(const stripe& runs, const runs_at<const std::byte>& source) noexcept {
  copy_runs(source, runs_of(runs), runs.length, runs.count);
  const std::uint64_t first = runs.offset - range.begin;
  if (runs.stride == runs.length) return written.add(first, runs.end() - range.begin);
  for (std::uint64_t run = 0; run < runs.count; ++run)
    written.add(first + run * runs.stride, first + run * runs.stride + runs.length);
}

interval window::next_run(const interval& within, bool is_written) const noexcept {
  const interval run =
      written.next_run({within.begin - range.begin, within.end - range.begin}, is_written);
  return {run.begin + range.begin, run.end + range.begin};
}

file_statistics write_window(stored_file& file, window& source, bool may_sieve) {
  const layout& facts = source.part->facts;
  file_statistics done;
  std::vector<std::byte> stored;
  for_each_piece(source.part->places, source.range, [&](const interval& piece, const place* at) {
    for (interval run = source.next_run(piece); run.begin < run.end;) {
      if (at == nullptr) throw error{errc::malformed, "a rank writes where the file has no room"};
      const interval whole = may_sieve ? span_to_write(source, run, piece.end) : run;
      const std::uint64_t address = address_of(whole.begin, *at, facts);
      const std::span<std::byte> bytes = source.bytes_of(whole);
      if (whole != run) {
        stored.resize(bytes.size());
        file.read(address, stored);
        for_each_hole(source, whole, [&](const interval& hole) {
          const std::span<std::byte> gap = source.bytes_of(hole);
          std::memcpy(gap.data(), stored.data() + (gap.data() - bytes.data()), gap.size());
        });
      }
      write_to(file, address, bytes);
      done.bytes_written += bytes.size();
      ++done.disk_writes;
      run = source.next_run({whole.end, piece.end});
    }
  });
  return done;
}

void read_window(stored_file& file, window& target) {
  const layout& facts = target.part->facts;
  for_each_piece(target.part->places, target.range, [&](const interval& piece, const place* at) {
    if (at == nullptr) return fill_with(target.bytes_of(piece), facts.fill);
    file.read(address_of(piece.begin, *at, facts), target.bytes_of(piece));
  });
}

std::vector<parcel> to_parcels(window& source) {
  const share& part = *source.part;
  const std::uint64_t elements = part.requests.grid().chunk_size();
  std::vector<parcel> chunks;
  for (std::uint64_t begin = source.range.begin; begin < source.range.end; begin += elements) {
    const interval chunk{begin, begin + elements};
    const interval first = source.next_run(chunk);
    if (first.begin == first.end) continue;
    for_each_hole(source, chunk,
                  [&](const interval& hole) { fill_with(source.bytes_of(hole), part.facts.fill); });
    bool is_whole = first == chunk;
    if (part.facts.way == access::deflated && part.knows_unwritten)
      for_each_piece(part.places, chunk, [&](auto, const place* at) { is_whole |= at == nullptr; });

    const std::span<const std::byte> bytes = source.bytes_of(chunk);
    parcel& next = chunks.emplace_back(parcel{begin / elements});
    next.is_deflated = is_whole && part.facts.way == access::deflated;
    next.bytes = next.is_deflated
                     ? deflated(bytes, part.facts.gzip)
                     : std::string{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    if (!is_whole)
      next.mask =
          source.written.part({begin - source.range.begin, chunk.end - source.range.begin}).words();
  }
  return chunks;
}

void from_parcels(const std::vector<parcel>& chunks, window& target) {
  const std::uint64_t elements = target.part->requests.grid().chunk_size();
  if (chunks.size() * elements != target.range.end - target.range.begin)
    throw error{errc::malformed, "the metadata owner sends another number of chunks"};
  for (std::uint64_t begin = target.range.begin; const parcel& each : chunks) {
    const std::span<std::byte> into = target.bytes_of({begin, begin + elements});
    begin += elements;
    uLongf size = into.size();
    if (each.bytes.empty()) {
      fill_with(into, target.part->facts.fill);
    } else if (!each.is_deflated && each.bytes.size() == size) {
      odeon::detail::copy_memory(into.data(), each.bytes.data(), size);
    } else if (!each.is_deflated ||
               uncompress(reinterpret_cast<Bytef*>(into.data()), &size,
                          reinterpret_cast<const Bytef*>(each.bytes.data()),
                          each.bytes.size()) != Z_OK ||
               size != into.size()) {
      throw error{errc::io_failure, "a compressed chunk is damaged"};
    }
  }
}

}  // namespace odeon::io::detail
