#include "file/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/runtime/detail/launch/settings.hpp"

namespace odeon::io::detail {
namespace {

/// A step of a growing dataset gets chunks of its own, unless that would make them tiny.
dims default_chunk(const dataset_design& design, const file_limits& limits) {
  constexpr std::uint64_t smallest_default = 64 << 10;
  constexpr std::uint64_t largest_default = 1 << 20;
  const std::uint64_t largest = std::min(largest_default, limits.parcel) / size_of(design.type);
  dims whole = design.most;
  if (whole[0] == unlimited) {
    whole[0] = 1;
    whole[0] =
        smallest_default / size_of(design.type) / std::max<std::uint64_t>(volume_of(whole), 1);
  }
  return box_within(whole, largest);
}

dims given_chunk(const blob_spec& spec, const dims& most) {
  constexpr std::uint64_t largest_in_hdf5 = (std::uint64_t{1} << 32) - 1;
  const auto is_length = [](std::uint64_t each) { return each >= 1 && each < unlimited; };
  if (spec.chunk.size() != most.size() || !std::ranges::all_of(spec.chunk, is_length))
    throw error{errc::invalid_argument,
                fmt::format("the chunk {} needs a length of 1 or more for each of {} axes",
                            to_string(spec.chunk), most.size())};
  dims chunk(most.size());
  for (std::size_t axis = 0; axis < most.size(); ++axis)
    chunk[axis] = std::min(spec.chunk[axis], std::max<std::uint64_t>(most[axis], 1));
  if (volume_of(chunk) * size_of(spec.type) > largest_in_hdf5)
    throw error{errc::too_large,
                fmt::format("the chunk {} takes 4 GiB or more", to_string(spec.chunk))};
  return chunk;
}

}  // namespace

file_limits limits_of(config settings, const file_options& options) {
  if (options.aggregators != 0) settings.io_aggregators = options.aggregators;
  if (options.window != 0) settings.io_window = options.window;
  if (options.alignment != 0) settings.io_alignment = options.alignment;
  if (options.max_memory != 0) settings.io_memory = options.max_memory;
  settings.validate().value();
  // With their descriptions, a window's elements may take many times its size.
  const std::uint64_t largest = std::min(
      2 * (settings.io_memory / odeon::detail::windows_in_io_memory), settings.max_message / 16);
  const std::uint64_t alignment = settings.io_alignment;
  const std::uint64_t window =
      std::max(std::min(settings.io_window, largest / 2) / alignment * alignment, alignment);
  return {settings.io_aggregators, window, alignment, std::max(window, largest)};
}

dataset_design design_of(const blob_spec& spec, const file_limits& limits) {
  const dims shape(spec.shape.begin(), spec.shape.end());
  if (shape.empty() || std::ranges::max(shape) >= unlimited)
    throw error{errc::invalid_argument,
                fmt::format("the shape {} needs one axis or more, each with a length of 0 or more",
                            to_string(spec.shape))};
  if (volume_of(shape) > most_elements)
    throw error{errc::too_large,
                fmt::format("the shape {} has more than 2^58 elements", to_string(spec.shape))};
  if (spec.gzip < 0 || spec.gzip > 9)
    throw error{errc::invalid_argument, fmt::format("gzip is {}, but must be 0 to 9", spec.gzip)};

  dataset_design design{spec.type, shape, shape, {}, spec.gzip, spec.fill};
  if (spec.extendible) design.most[0] = unlimited;
  if (!spec.chunk.empty()) {
    design.chunk = given_chunk(spec, design.most);
  } else if (spec.extendible || spec.gzip != 0) {
    design.chunk = default_chunk(design, limits);
  }
  return design;
}

}  // namespace odeon::io::detail
