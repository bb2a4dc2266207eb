#include "memory/segment_heap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace odeon::detail {
namespace {

/// A cache line, so that two allocations never share one.
constexpr std::size_t grain = 64;
constexpr std::size_t page = 4096;
/// Each segment is as large as all before it, so there are few. A NIC pins all of one at once.
constexpr std::size_t first_segment = std::size_t{1} << 20;
constexpr std::size_t largest_spare_segment = std::size_t{1} << 30;

constexpr std::size_t round_up(std::size_t size, std::size_t step) noexcept {
  return (size + step - 1) / step * step;
}

}  // namespace

global_address segment_heap::allocate(std::size_t size, std::size_t alignment) {
  if (alignment > page)
    throw error{errc::invalid_argument, "allocate: the type's alignment is above a page"};
  if (size > limit_)
    throw error{
        errc::out_of_memory,
        fmt::format("allocate: {} bytes are more than global_memory, which is {}", size, limit_)};
  alignment = std::max(alignment, grain);
  const std::size_t taken = round_up(std::max(size, grain), grain);
  const std::pair<std::size_t, position> least{taken + alignment - grain, {}};

  std::unique_lock guard{lock_};
  if (gaps_by_size_.lower_bound(least) == gaps_by_size_.end()) grow(least.first);
  const auto [room, gap] = *gaps_by_size_.lower_bound(least);
  const std::size_t start = round_up(gap.second, alignment);
  remove_gap(gap);
  add_gap(gap, start - gap.second);
  add_gap({gap.first, start + taken}, gap.second + room - start - taken);
  live_.emplace(position{gap.first, start}, taken);

  segment& home = segments_[gap.first];
  const std::size_t dirty = std::clamp(home.used, start, start + size) - start;
  home.used = std::max(home.used, start + taken);
  std::byte* const memory = home.region.memory().data() + start;
  const global_address address{home.region.key(), start, start + size, start};
  guard.unlock();
  std::memset(memory, 0, dirty);
  return address;
}

bool segment_heap::deallocate(const global_address& allocation) {
  const std::lock_guard guard{lock_};
  position start{number_of(allocation.key), allocation.offset};
  if (allocation.offset != allocation.begin) return false;
  const auto freed = live_.extract(start);
  if (!freed) return false;
  std::size_t size = freed.mapped();
  const auto next = gaps_.find({start.first, start.second + size});
  if (next != gaps_.end()) {
    size += next->second;
    remove_gap(next->first);
  }
  if (const auto after = gaps_.lower_bound(start); after != gaps_.begin()) {
    const auto [before, room] = *std::prev(after);
    if (position{before.first, before.second + room} == start) {
      remove_gap(start = before);
      size += room;
    }
  }
  add_gap(start, size);
  return true;
}

std::span<std::byte> segment_heap::find(const fabric::memory_key& key) const {
  const std::lock_guard guard{lock_};
  const std::size_t number = number_of(key);
  return number < segments_.size() ? segments_[number].region.memory() : std::span<std::byte>{};
}

void segment_heap::grow(std::size_t least) {
  const std::size_t left = limit_ - total_;
  if (least > left)
    throw error{
        errc::out_of_memory,
        fmt::format("allocate: no room for {} bytes: the segments take {}, and global_memory is {}",
                    least, total_, limit_)};
  const std::size_t spare = std::clamp(total_, first_segment, largest_spare_segment);
  const std::size_t size = std::min(left / grain * grain, round_up(std::max(least, spare), page));
  const auto refused = [&](const error& cause) {
    return error{errc::out_of_memory,
                 fmt::format("allocate: no segment of {} bytes: {}", size, cause.what())};
  };
  result<fabric::shared_pages> pages = fabric::shared_pages::create(size);
  if (!pages) throw refused(pages.error());
  if (localise_) localise_(pages->memory());
  result<fabric::region> region = endpoint_.register_memory(*std::move(pages));
  if (!region) throw refused(region.error());
  segments_.push_back({*std::move(region)});
  total_ += size;
  add_gap({segments_.size() - 1, 0}, size);
}

void segment_heap::add_gap(position start, std::size_t size) {
  if (size == 0) return;
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

void segment_heap::remove_gap(position start) {
  gaps_by_size_.erase({gaps_.extract(start).mapped(), start});
}

std::size_t segment_heap::number_of(const fabric::memory_key& key) const noexcept {
  const auto has_key = [&](const segment& each) { return each.region.key() == key; };
  return static_cast<std::size_t>(std::ranges::find_if(segments_, has_key) - segments_.begin());
}

}  // namespace odeon::detail
