#include "select/selection.hpp"

#include <fmt/format.h>

#include <cstring>

#include "odeon/fabric/error.hpp"
#include "select/convert.hpp"

namespace odeon::io {

extents::extents(std::span<const std::uint64_t> numbers) : size_{numbers.size()} {
  if (size_ > max_axes)
    throw error{errc::too_large, fmt::format("{} axes are more than {}", size_, max_axes)};
  std::ranges::copy(numbers, numbers_.begin());
}

std::string to_string(const extents& numbers) {
  std::string text;
  for (const std::uint64_t each : numbers) {
    text += text.empty() ? "" : ", ";
    text += each == unlimited ? "unlimited" : std::to_string(static_cast<std::int64_t>(each));
  }
  return "{" + text + "}";
}

namespace detail {
namespace {

[[noreturn, gnu::cold]] void refuse_slab(errc code, const slab& where, std::string_view why) {
  std::string text =
      fmt::format("start {}, count {}", to_string(where.start), to_string(where.count));
  for (const auto& [name, numbers] :
       {std::pair{"stride", where.stride}, {"block", where.block}, {"memory", where.memory}})
    if (!numbers.empty()) text += fmt::format(", {} {}", name, to_string(numbers));
  throw error{code, fmt::format("the slab with {} {}", text, why)};
}

bool overlap(const axis& one, const axis& other) noexcept {
  for (std::uint64_t index = one.count_before(other.start); index < one.count;) {
    const std::uint64_t theirs = other.count_before(one.position(index));
    if (theirs == other.count) return false;
    if (other.position(theirs) == one.position(index)) return true;
    index = one.count_before(other.position(theirs));
  }
  return false;
}

}  // namespace

selection::selection(const slab& where, const extents& origin, const extents& limit,
                     std::size_t available)
    : size_{limit.size()} {
  const auto is_optional = [this](const extents& given) {
    return given.empty() || given.size() == size_;
  };
  if (where.start.size() != size_ || where.count.size() != size_ || !is_optional(where.stride) ||
      !is_optional(where.block) || !is_optional(where.memory))
    refuse_slab(errc::invalid_argument, where, fmt::format("is not for {} axes", size_));

  // No sum or product of two 64-bit numbers overflows these.
  __extension__ using wide = unsigned __int128;
  wide last_in_memory = 0;
  for (std::size_t at = 0; at < size_; ++at) {
    const std::uint64_t blocks = where.count[at];
    const std::uint64_t block = where.block.empty() ? 1 : where.block[at];
    const std::uint64_t stride = where.stride.empty() || blocks <= 1 ? block : where.stride[at];
    if (stride < block) refuse_slab(errc::invalid_argument, where, "has blocks that overlap");
    const wide length = blocks == 0 || block == 0 ? 0 : wide{blocks - 1} * stride + block;
    if (where.start[at] + length > limit[at])
      refuse_slab(errc::out_of_bounds, where, "does not fit in " + to_string(limit));
    const std::uint64_t count = blocks * block;
    const bool touches = stride == block;
    axes_[at] = {origin[at] + where.start[at], count, touches ? 1 : stride, touches ? 1 : block,
                 where.memory.empty() ? 0 : where.memory[at]};
    elements_ = static_cast<std::uint64_t>(std::min<wide>(wide{elements_} * count, unlimited));
    if (count != 0) last_in_memory += std::min<wide>(wide{count - 1} * axes_[at].step, unlimited);
  }
  if (where.memory.empty()) pack();
  const wide needed = is_packed_ || elements_ == 0 ? elements_ : last_in_memory + 1;
  if (needed > available || elements_ > most_elements)
    refuse_slab(errc::out_of_bounds, where,
                fmt::format("needs more than the {} elements that it is given", available));
}

bool selection::try_box(const extents& start, const extents& count, const extents& origin,
                        const extents& limit, std::size_t available) noexcept {
  size_ = limit.size();
  if (start.size() != size_ || count.size() != size_) return false;
  std::uint64_t elements = 1;
  for (std::size_t at = size_; at-- > 0;) {
    axes_[at] = {origin[at] + start[at], count[at], 1, 1, elements};
    if (start[at] > limit[at] || count[at] > limit[at] - start[at] ||
        __builtin_mul_overflow(elements, count[at], &elements))
      return false;
  }
  elements_ = elements;
  is_packed_ = true;
  return elements <= available && elements <= most_elements;
}

void selection::pack() noexcept {
  std::uint64_t step = 1;
  for (std::size_t at = size_; at-- > 0; step *= axes_[at].count) axes_[at].step = step;
  is_packed_ = true;
}

/// Calls `visit(offset in memory, offset when packed)` for each row along the last axis.
template <class F>
void selection::for_each_row(F visit) const {
  std::array<std::uint64_t, extents::max_axes> index{};
  std::uint64_t offset = 0;
  for (std::uint64_t done = 0; done < elements_; done += axes().back().count) {
    visit(offset, done);
    for (std::size_t at = size_ - 1; at-- > 0;) {
      offset += axes_[at].step;
      if (++index[at] < axes_[at].count) break;
      offset -= std::exchange(index[at], 0) * axes_[at].step;
    }
  }
}

void selection::gather(const std::byte* memory, std::byte* packed, element type) const noexcept {
  const std::size_t size = size_of(type);
  if (is_packed_) return copy_runs({memory, {type}, 0}, {packed, {type}, 0}, elements_, 1);
  const axis& row = axes().back();
  for_each_row([&](std::uint64_t offset, std::uint64_t done) {
    copy_runs({memory + offset * size, {type}, row.step}, {packed + done * size, {type}, 1}, 1,
              row.count);
  });
}

void selection::scatter(const std::byte* packed, std::byte* memory, element type) const noexcept {
  const std::size_t size = size_of(type);
  const axis& row = axes().back();
  for_each_row([&](std::uint64_t offset, std::uint64_t done) {
    copy_runs({packed + done * size, {type}, 1}, {memory + offset * size, {type}, row.step}, 1,
              row.count);
  });
}

bool overlap(axes_view one, axes_view other) noexcept {
  return std::ranges::equal(
      one, other, [](const axis& mine, const axis& theirs) { return overlap(mine, theirs); });
}

}  // namespace detail
}  // namespace odeon::io
