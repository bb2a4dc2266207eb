#include "move/planning.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "move/aggregator.hpp"

namespace odeon::io::detail {
namespace {

using odeon::detail::reader;

/// A share's index, and a window's number.
using window_key = std::pair<std::uint32_t, std::uint64_t>;
using touched_lists = std::vector<std::vector<interval>>;

touched_lists unite_all(touched_lists some, const touched_lists& more) {
  if (some.size() != more.size()) reader::reject("ranks differ in a stage's datasets");
  for (std::size_t at = 0; at < some.size(); ++at) some[at] = unite(std::move(some[at]), more[at]);
  return some;
}

task<std::vector<metadata_reply>> locate_all(site& here, const stage& plan,
                                             touched_lists& touched) {
  const auto what = plan.what == stage::kind::reads ? metadata_request::kind::locate_to_read
                                                    : metadata_request::kind::locate_to_write;
  std::vector<metadata_reply> found(touched.size());
  for (std::size_t at = 0; at < found.size(); ++at) {
    const layout& facts = plan.shares[at].facts;
    future<metadata_reply> asked =
        ask_owner(here, {what, facts.id, facts.shape, std::move(touched[at])});
    found[at] = co_await std::move(asked);
    if (found[at].trouble) break;
  }
  co_return found;
}

task<fault> find_places(site& here, stage& plan) {
  touched_lists touched;
  for (const share& each : plan.shares) touched.push_back(each.requests.touched());
  std::vector<metadata_reply> found;
  if (plan.is_alone) {
    found = co_await locate_all(here, plan, touched);
  } else {
    std::optional<touched_lists> all = co_await here.talk.reduce(std::move(touched), &unite_all, 0);
    if (all) found = co_await locate_all(here, plan, *all);
    found = co_await here.talk.broadcast(std::move(found), 0);
  }
  if (found.size() != plan.shares.size()) reader::reject("ranks differ in a stage's datasets");
  for (std::size_t at = 0; at < found.size(); ++at) {
    share& part = plan.shares[at];
    if (const fault& trouble = found[at].trouble)
      co_return fault_of(about_dataset(part.name, trouble.as_error()), trouble.is_fatal);
    if (found[at].shape.size() != part.facts.shape.size())
      reader::reject("ranks differ in a dataset's axes");
    part.places = std::move(found[at].places);
    here.state->grow(here.state->find(part.facts.id), found[at].shape);
  }
  co_return fault{};
}

std::vector<claim> own_claims(const stage& plan) {
  std::vector<claim> claims;
  for (std::uint32_t index = 0; index < plan.shares.size(); ++index)
    for (std::uint64_t number = 0; const fragment& each : plan.shares[index].requests.fragments())
      claims.push_back({index, number++, each.window, each.reach, each.elements, each.stripes});
  return claims;
}

void check_claim(const stage& plan, const claim& theirs) {
  if (theirs.share >= plan.shares.size()) reader::reject("a claim names an unknown dataset");
  const geometry& grid = plan.shares[theirs.share].requests.grid();
  const auto [begin, end] = theirs.reach;
  // Past a window's worth, a rank starts another fragment.
  const std::uint64_t most = 2 * grid.window_size();
  if (begin >= end || end > grid.all().end || grid.window_of(begin) != theirs.window ||
      grid.window_of(end - 1) != theirs.window || theirs.elements > most ||
      theirs.stripes > theirs.elements)
    reader::reject("a claim leaves its window");
}

/// The number of the file's chunk in which a window starts, where a chunk has many windows. HDF5
/// keeps only one unpacked, so they take turns by that.
std::uint64_t whole_chunk_of(const share& part, std::uint64_t window) {
  const layout& facts = part.facts;
  const geometry& grid = part.requests.grid();
  std::uint64_t box = grid.window(window).begin / grid.chunk_size();
  std::uint64_t number = 0;
  std::uint64_t pitch = 1;
  for (std::size_t axis = facts.whole_chunk.size(); axis-- > 0;) {
    const std::uint64_t boxes = divide_up(facts.shape[axis], facts.chunk[axis]);
    number += box % boxes * facts.chunk[axis] / facts.whole_chunk[axis] * pitch;
    box /= boxes;
    pitch *= divide_up(facts.shape[axis], facts.whole_chunk[axis]);
  }
  return number;
}

/// Sorts the contributions, and calls `visit` with those of each window.
template <class F>
void for_each_window(const stage& plan, std::vector<contribution>& all, F visit) {
  std::ranges::sort(all, {}, [&](const contribution& each) {
    return std::tuple{each.share, whole_chunk_of(plan.shares[each.share], each.window), each.window,
                      each.member, each.fragment};
  });
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::find_if(first, all.end(), [&](const contribution& each) {
      return each.share != first->share || each.window != first->window;
    });
    visit(std::span<const contribution>{first, last});
    first = last;
  }
}

/// Shipping a window that one rank has to itself would save no write. It is done only for little
/// data, so that few ranks use the file system.
bool stays_with_its_rank(const stage& plan, std::span<const contribution> window) {
  if (window.front().member != window.back().member) return false;
  std::uint64_t elements = 0;
  for (const contribution& each : window) elements += each.elements;
  return plan.what == stage::kind::same ||
         2 * elements >= plan.shares[window.front().share].requests.grid().window_size();
}

task<> share_out(site& here, stage& plan) {
  using odeon::detail::io_support;
  const auto aggregator_of = [&](const claim& each) {
    const std::uint64_t turn = each.window + plan.shares[each.share].facts.id;
    return here.aggregators[turn % here.aggregators.size()];
  };
  const std::vector<claim> own = own_claims(plan);
  std::map<int, std::vector<claim>> claims;
  for (const claim& each : own) claims[aggregator_of(each)].push_back(each);
  claims = co_await io_support::route(here.talk, std::move(claims));

  std::vector<contribution> offered;
  for (const auto& [member, theirs] : claims) {
    for (const claim& each : theirs) {
      check_claim(plan, each);
      offered.push_back({each, member});
    }
  }
  std::map<int, std::vector<window_key>> left;
  for_each_window(plan, offered, [&](std::span<const contribution> window) {
    const contribution& first = window.front();
    if (here.opens_file[static_cast<std::size_t>(first.member)] &&
        stays_with_its_rank(plan, window)) {
      left[first.member].emplace_back(first.share, first.window);
    } else {
      plan.contributions.insert(plan.contributions.end(), window.begin(), window.end());
    }
  });
  left = co_await io_support::route(here.talk, std::move(left));

  std::set<window_key> kept;
  for (const auto& [aggregator, some] : left) kept.insert(some.begin(), some.end());
  for (const claim& each : own) {
    if (kept.contains({each.share, each.window})) {
      plan.contributions.push_back({each, here.talk.rank()});
    } else if (aggregator_of(each) != here.talk.rank()) {
      ++plan.asks_expected;
    }
  }
}

}  // namespace

void add_share(stage& plan, const dataset& target, const dims& shape,
               std::shared_ptr<const batch> owner, const file_limits& limits) {
  layout facts = target.facts;
  facts.shape = shape;
  const request_list& list = plan.what == stage::kind::same     ? owner->same()
                             : plan.what == stage::kind::writes ? owner->writes()
                                                                : owner->reads();
  fragmented_requests requests{list, facts, {facts, shape, limits.window, limits.alignment}};
  plan.shares.push_back({target.name, std::move(facts), std::move(owner), std::move(requests)});
}

task<fault> complete_plan(site& here, stage& plan) {
  const fault trouble = co_await find_places(here, plan);
  if (trouble) co_return trouble;
  if (plan.is_alone) {
    for (const claim& each : own_claims(plan))
      plan.contributions.push_back({each, here.talk.rank()});
  } else {
    co_await share_out(here, plan);
  }
  for_each_window(plan, plan.contributions, [&](std::span<const contribution> window) {
    interval reach = window.front().reach;
    for (const contribution& each : window)
      reach = {std::min(reach.begin, each.reach.begin), std::max(reach.end, each.reach.end)};
    plan.duties.push_back({&plan.shares[window.front().share], reach, window});
  });
  co_return fault{};
}

}  // namespace odeon::io::detail
