#include "select/request_list.hpp"

#include <algorithm>

namespace odeon::io::detail {
namespace {

/// Adds positions that touch to those of `last`, if they fit its pattern.
bool continue_axis(axis& last, const axis& next) noexcept {
  if (next.stride != 1 || next.start < last.end()) return false;
  const std::uint64_t distance = next.start - last.start;
  if (last.stride != 1) {
    if (next.count != last.block || next.start != last.position(last.count)) return false;
  } else if (distance != last.count) {
    if (next.count != last.count) return false;
    last.stride = distance;
    last.block = last.count;
  }
  last.count += next.count;
  return true;
}

}  // namespace

void request_list::add(const request& next) {
  reach_.resize(next.axes.size());
  if (!merge(next)) {
    axes_.insert(axes_.end(), next.axes.begin(), next.axes.end());
    heads_.push_back({next.memory, next.type});
  }
  extend_reach(next.axes);
}

void request_list::extend_reach(axes_view more) noexcept {
  for (std::size_t at = 0; at < reach_.size(); ++at)
    reach_[at] = std::max(reach_[at], more[at].end());
}

void request_list::supersede(axes_view later) {
  // Looking through a long list each time would take quadratic time.
  constexpr std::size_t short_list = 64;
  if (size() <= short_list && !overlaps(later)) return;
  superseded_.push_back(size());
  superseding_.insert(superseding_.end(), later.begin(), later.end());
  extend_reach(later);
}

bool request_list::merge(const request& next) noexcept {
  if (empty() || heads_.back().type != next.type) return false;
  if (!superseded_.empty() && superseded_.back() == size()) return false;
  const std::span last = std::span{axes_}.last(reach_.size());
  // Along an axis with one position, the step means nothing.
  const auto is_same = [](axis one, const axis& other) {
    if (one.count == 1) one.step = other.step;
    return one == other;
  };
  const auto [mine, theirs] = std::ranges::mismatch(last, next.axes, is_same);
  if (mine == last.end() || !std::equal(mine + 1, last.end(), theirs + 1, is_same)) return false;

  const auto from = reinterpret_cast<std::uintptr_t>(heads_.back().memory);
  const auto to = reinterpret_cast<std::uintptr_t>(next.memory);
  const std::size_t size = size_of(next.type);
  axis joined = *mine;
  if (to < from) return false;
  if (joined.count == 1) joined.step = (to - from) / size;
  if (to - from != joined.count * joined.step * size ||
      (theirs->count != 1 && theirs->step != joined.step) || !continue_axis(joined, *theirs))
    return false;
  *mine = joined;
  return true;
}

bool request_list::overlaps(axes_view other) const noexcept {
  for (std::size_t at = 0; at < reach_.size(); ++at)
    if (other[at].start >= reach_[at]) return false;
  for (std::size_t index = 0; index < size(); ++index)
    if (overlap((*this)[index].axes, other)) return true;
  return false;
}

}  // namespace odeon::io::detail
