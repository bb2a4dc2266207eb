#include "odeon/qos/detail/engine/external_links.hpp"

#include <algorithm>

namespace odeon::detail {
namespace {

/// Servers' numbers lie this far above clients', so that a number says which it was.
constexpr int server_offset = 1'000'000'000;

}  // namespace

link_ref external_links::find(int number) const {
  const std::lock_guard guard{lock_};
  const auto found = links_.find(number);
  if (found == links_.end())
    throw error{errc::peer_lost, number >= first_external + server_offset
                                     ? no_server + peer_name(number)
                                     : "there is no link to " + peer_name(number) + " any more"};
  return found->second;
}

std::vector<link_ref> external_links::all() const {
  const std::lock_guard guard{lock_};
  std::vector<link_ref> all;
  all.reserve(links_.size());
  for (const auto& [number, link] : links_) all.push_back(link);
  return all;
}

int external_links::draw_number(bool is_client) {
  const int offset = is_client ? 0 : server_offset;
  const std::lock_guard guard{lock_};
  do {
    const bool starts = last_number_ == 0 || last_number_ == server_offset;
    last_number_ = starts ? first_external : last_number_ + 1;
  } while (links_.contains(last_number_ + offset));
  return last_number_ + offset;
}

void external_links::add(peer_link& link) {
  const std::lock_guard guard{lock_};
  links_.emplace(link.rank(), link.hold());
}

void external_links::remove(const peer_link& link) {
  const std::lock_guard guard{lock_};
  of_departed_.add(link);
  links_.erase(link.rank());
}

void link_totals::add(const peer_link& link) noexcept {
  frames_sent += link.counts.frames_sent.load();
  frames_received += link.counts.frames_received.load();
  bytes_sent += link.counts.bytes_sent();
  bytes_received += link.counts.bytes_received.load();
}

link_totals external_links::totals() const {
  const std::lock_guard guard{lock_};
  link_totals sum = of_departed_;
  for (const auto& [number, link] : links_) sum.add(*link);
  return sum;
}

void external_links::add_endpoint(extra_endpoint& added) {
  polled_.push_back(&added);
  fabrics_.push_back(&added.endpoint());
}

void external_links::remove_endpoint(extra_endpoint& removed) {
  std::erase(polled_, &removed);
  std::erase(fabrics_, &removed.endpoint());
}

bool external_links::poll_each() {
  bool moved = false;
  for (extra_endpoint* each : polled_) moved |= each->poll();
  return moved;
}

}  // namespace odeon::detail
