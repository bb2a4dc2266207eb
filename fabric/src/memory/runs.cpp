#include "memory/runs.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "odeon/fabric/detail/base/copy_memory.hpp"

namespace odeon::fabric {
namespace {

constexpr std::uint64_t overflow = std::numeric_limits<std::uint64_t>::max();

std::span<const pattern::axis> axes_of(const pattern& shape) noexcept {
  return std::span{shape.axes}.first(shape.axis_count);
}

bool is_empty(const pattern& shape) noexcept {
  return shape.run == 0 ||
         std::ranges::any_of(axes_of(shape), [](const auto& axis) { return axis.count == 0; });
}

std::uint64_t extent(const pattern& shape, std::uint64_t pattern::axis::* stride) noexcept {
  if (shape.axis_count > pattern::max_axes) return overflow;
  if (is_empty(shape)) return 0;
  std::uint64_t end = shape.run;
  for (const pattern::axis& axis : axes_of(shape)) {
    std::uint64_t reach = 0;
    if (__builtin_mul_overflow(axis.count - 1, axis.*stride, &reach) ||
        __builtin_add_overflow(end, reach, &end))
      return overflow;
  }
  return end;
}

std::uint64_t pick(layout side, std::uint64_t local, std::uint64_t remote,
                   std::uint64_t packed) noexcept {
  if (side == layout::packed) return packed;
  return side == layout::local ? local : remote;
}

void copy_row(const std::byte* from, std::uint64_t from_stride, std::byte* to,
              std::uint64_t to_stride, std::uint64_t run, std::uint64_t count) noexcept {
  const auto copy = [&](auto size) {
    for (std::uint64_t i = 0; i < count; ++i)
      odeon::detail::move_memory(to + i * to_stride, from + i * from_stride, size);
  };
  // A size that the compiler knows is one move instead of a call.
  switch (run) {
    case 4:
      return copy(std::integral_constant<std::size_t, 4>{});
    case 8:
      return copy(std::integral_constant<std::size_t, 8>{});
    case 16:
      return copy(std::integral_constant<std::size_t, 16>{});
    default:
      return copy(run);
  }
}

void copy_whole(const pattern& shape, const std::byte* from, layout from_layout, std::byte* to,
                layout to_layout) noexcept {
  if (shape.axis_count == 0) {
    if (shape.run != 0) odeon::detail::move_memory(to, from, shape.run);
    return;
  }
  const std::optional<std::uint64_t> size = size_of(shape);
  odeon::detail::check(size.has_value(), "a pattern that is copied has a size");
  copy_runs(simplified(shape), 0, *size, from, from_layout, to, to_layout);
}

}  // namespace

std::uint64_t pattern::local_extent() const noexcept {
  return extent(*this, &axis::local_stride);
}

std::uint64_t pattern::remote_extent() const noexcept {
  return extent(*this, &axis::remote_stride);
}

void pattern::copy_out(const std::byte* local, std::byte* remote) const noexcept {
  copy_whole(*this, local, layout::local, remote, layout::remote);
}

void pattern::copy_in(const std::byte* remote, std::byte* local) const noexcept {
  copy_whole(*this, remote, layout::remote, local, layout::local);
}

std::optional<std::uint64_t> size_of(const pattern& shape) noexcept {
  if (shape.axis_count > pattern::max_axes) return std::nullopt;
  if (is_empty(shape)) return 0;
  std::uint64_t size = shape.run;
  for (const pattern::axis& axis : axes_of(shape))
    if (__builtin_mul_overflow(size, axis.count, &size)) return std::nullopt;
  return size;
}

pattern simplified(const pattern& shape) noexcept {
  if (is_empty(shape)) return {};
  pattern simple{.run = shape.run};
  for (const pattern::axis& axis : axes_of(shape)) {
    if (axis.count == 1) continue;
    if (simple.axis_count == 0 && axis.local_stride == simple.run &&
        axis.remote_stride == simple.run) {
      simple.run *= axis.count;
    } else {
      simple.axes[simple.axis_count++] = axis;
    }
  }
  return simple;
}

run_place locate(const pattern& shape, std::uint64_t position) noexcept {
  if (shape.axis_count == 0) return {position, position, shape.run - position, 1};
  const std::uint64_t within = position % shape.run;
  std::uint64_t runs = position / shape.run;
  const std::uint64_t row = shape.axes[0].count;
  run_place place{within, within, shape.run - within, row - runs % row};
  for (const pattern::axis& axis : axes_of(shape)) {
    const std::uint64_t index = runs % axis.count;
    runs /= axis.count;
    place.local += index * axis.local_stride;
    place.remote += index * axis.remote_stride;
  }
  return place;
}

void copy_runs(const pattern& shape, std::uint64_t position, std::uint64_t size,
               const std::byte* from, layout from_layout, std::byte* to,
               layout to_layout) noexcept {
  const pattern::axis& row = shape.axes[0];
  const std::uint64_t from_stride =
      pick(from_layout, row.local_stride, row.remote_stride, shape.run);
  const std::uint64_t to_stride = pick(to_layout, row.local_stride, row.remote_stride, shape.run);
  for (std::uint64_t done = 0; done < size;) {
    const run_place at = locate(shape, position + done);
    const std::uint64_t run = std::min(at.bytes_left_in_run, size - done);
    const std::uint64_t count =
        run == shape.run ? std::min(at.runs_left_in_row, (size - done) / run) : 1;
    copy_row(from + pick(from_layout, at.local, at.remote, done), from_stride,
             to + pick(to_layout, at.local, at.remote, done), to_stride, run, count);
    done += run * count;
  }
}

}  // namespace odeon::fabric
