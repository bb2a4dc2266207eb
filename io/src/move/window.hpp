#pragma once

// A window's elements on their way between memory and the file. All of this may block.

#include <cstdint>
#include <vector>

#include "file/memory_meter.hpp"
#include "move/stage.hpp"
#include "odeon/io/options.hpp"
#include "odeon/io/storage.hpp"
#include "select/convert.hpp"
#include "select/coverage.hpp"

namespace odeon::io::detail {

/// Some elements as they are stored. One thread at a time has it.
struct window {
  [[nodiscard]] std::span<std::byte> bytes_of(const interval& some) noexcept {
    const std::size_t size = part->facts.element_size();
    return {buffer.data() + (some.begin - range.begin) * size, (some.end - some.begin) * size};
  }
  [[nodiscard]] runs_at<std::byte> runs_of(const stripe& runs) noexcept {
    return {bytes_of({runs.offset, runs.offset}).data(), part->facts.stored, runs.stride};
  }

  void put(const stripe& runs, const runs_at<const std::byte>& source) noexcept;
  /// As `coverage` does, in the dataset's numbers.
  [[nodiscard]] interval next_run(const interval& within, bool is_written = true) const noexcept;

  const share* part;
  interval range;
  fabric::buffer buffer;
  memory_meter::charge held;
  /// Only for writing. It counts from the start of the range.
  coverage written{};
};

/// Under `access::plain`. If it `may_sieve`, it reads small holes and writes them back with the
/// rest.
file_statistics write_window(stored_file& file, window& source, bool may_sieve);
void read_window(stored_file& file, window& target);

/// Under the other kinds of access, when a window has whole chunks.
std::vector<parcel> to_parcels(window& source);
void from_parcels(const std::vector<parcel>& chunks, window& target);

}  // namespace odeon::io::detail
