#include "select/fragments.hpp"

#include <algorithm>

#include "select/packing.hpp"

namespace odeon::io::detail {
namespace {

void absorb(fragment& sum, const fragment& more) noexcept {
  sum.reach = {std::min(sum.reach.begin, more.reach.begin),
               std::max(sum.reach.end, more.reach.end)};
  sum.elements += more.elements;
  sum.runs += more.runs;
  sum.stripes += more.stripes;
  sum.is_verbatim &= more.is_verbatim;
}

/// The first element of the stripe from `limit` on, which must be before its end.
std::uint64_t first_from(const stripe& runs, std::uint64_t limit) noexcept {
  if (runs.count == 1) return limit;
  const std::uint64_t within = (limit - runs.offset) % runs.stride;
  return within < runs.length ? limit : limit + runs.stride - within;
}

}  // namespace

std::uint64_t fragment::cost(std::size_t element_size) const noexcept {
  return elements * element_size + stripes * sizeof(packed_stripe);
}

fragmented_requests::fragmented_requests(const request_list& requests, const layout& facts,
                                         const geometry& grid)
    : requests_{requests}, grid_{grid} {
  std::vector<fragment> shares = split(facts);
  std::ranges::sort(shares, {},
                    [](const fragment& each) { return std::pair{each.window, each.first}; });
  const std::size_t size = facts.element_size();
  // A little more than a window, so that a full one with its descriptions is still one fragment.
  const std::uint64_t most = grid_.window_size() * size * 9 / 8;
  for (const fragment& each : shares) {
    if (!fragments_.empty() && fragments_.back().window == each.window &&
        fragments_.back().cost(size) + each.cost(size) <= most) {
      absorb(fragments_.back(), each);
    } else {
      fragments_.push_back(each);
      fragments_.back().first = order_.size();
    }
    order_.push_back(each.first);
    fragments_.back().last = order_.size();
  }
  if (!facts.is_chunked)
    for (const fragment& each : fragments_) touched_.push_back(each.reach);
  touched_ = unite(std::move(touched_), {});
}

std::vector<fragment> fragmented_requests::split(const layout& facts) {
  std::vector<fragment> shares;
  fragment next;
  const stripe_visitor count = [&](const stripe& runs) {
    next.reach = {runs.offset, runs.end()};
    next.elements = runs.count * runs.length;
    next.runs = runs.count;
    next.stripes = 1;
    if (!shares.empty() && shares.back().first == next.first &&
        shares.back().window == next.window) {
      absorb(shares.back(), next);
    } else {
      shares.push_back(next);
    }
  };
  const stripe_visitor by_window = [&](const stripe& runs) {
    if (facts.is_chunked && (touched_.empty() || runs.offset < touched_.back().begin ||
                             runs.offset >= touched_.back().end))
      touched_.push_back(grid_.chunks_around({runs.offset, runs.offset + 1}));
    for (std::uint64_t from = runs.offset;;) {
      next.window = grid_.window_of(from);
      const interval window = grid_.window(next.window);
      clip(runs, window, count);
      if (runs.end() <= window.end) break;
      from = first_from(runs, window.end);
    }
  };
  for (; next.first < requests_.size(); ++next.first) {
    next.is_verbatim = facts.stored == encoding{requests_[next.first].type};
    superseded_.walk(grid_, requests_, next.first, grid_.all(), by_window);
  }
  return shares;
}

void fragmented_requests::walk(
    const fragment& part, const std::function<void(const request&, const stripe&)>& visit) const {
  request each{};
  const stripe_visitor forward = [&](const stripe& runs) { visit(each, runs); };
  for (std::size_t at = part.first; at < part.last; ++at) {
    each = requests_[order_[at]];
    superseded_.walk(grid_, requests_, order_[at], grid_.window(part.window), forward);
  }
}

std::vector<interval> unite(std::vector<interval> some, const std::vector<interval>& more) {
  some.insert(some.end(), more.begin(), more.end());
  std::ranges::sort(some);
  std::vector<interval> united;
  for (const interval& each : some) {
    if (!united.empty() && each.begin <= united.back().end) {
      united.back().end = std::max(united.back().end, each.end);
    } else {
      united.push_back(each);
    }
  }
  return united;
}

}  // namespace odeon::io::detail
