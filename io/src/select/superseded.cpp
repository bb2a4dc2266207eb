#include "select/superseded.hpp"

#include <algorithm>

namespace odeon::io::detail {

superseded_elements::superseded_elements(const request_list& requests, const geometry& grid) {
  requests.for_each_superseding([&](axes_view later, std::size_t earlier) {
    grid.walk(later, grid.all(), [&](const stripe& runs) {
      if (runs.stride == runs.length) return add_where_missing({runs.offset, runs.end()}, earlier);
      for (std::uint64_t run = 0; run < runs.count; ++run) {
        const std::uint64_t begin = runs.offset + run * runs.stride;
        add_where_missing({begin, begin + runs.length}, earlier);
      }
    });
  });
}

void superseded_elements::add_where_missing(interval rest, std::size_t requests) {
  for (auto next = losses_.upper_bound(rest.begin); rest.begin < rest.end; ++next) {
    const bool is_last = next == losses_.end();
    const std::uint64_t end = is_last ? rest.end : std::min(rest.end, next->second.begin);
    if (rest.begin < end) losses_.emplace_hint(next, end, loss{rest.begin, requests});
    if (is_last) return;
    rest.begin = next->first;
  }
}

void superseded_elements::walk(const geometry& grid, const request_list& requests,
                               std::size_t index, const interval& within,
                               const stripe_visitor& visit) const {
  if (losses_.empty()) return grid.walk(requests[index].axes, within, visit);
  grid.walk(requests[index].axes, within, [&](const stripe& runs) {
    std::uint64_t from = runs.offset;
    for (auto next = losses_.upper_bound(from);
         next != losses_.end() && next->second.begin < runs.end(); ++next) {
      if (index >= next->second.requests) continue;
      if (from < next->second.begin) clip(runs, {from, next->second.begin}, visit);
      from = next->first;
    }
    if (from < runs.end()) clip(runs, {from, runs.end()}, visit);
  });
}

}  // namespace odeon::io::detail
