// The part of `message_engine` that knows of external peers and their endpoints.

#include <algorithm>

#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {
namespace {

/// Servers' numbers lie this far above clients', so that a number says which it was.
constexpr int server_offset = 1'000'000'000;

}  // namespace

link_ref message_engine::to_peer(int number) {
  if (number < first_external) return to(number).hold();
  const std::lock_guard guard{open_lock_};
  const auto found = external_links_.find(number);
  if (found == external_links_.end())
    throw error{errc::peer_lost, number >= first_external + server_offset
                                     ? no_server + peer_name(number)
                                     : "there is no link to " + peer_name(number) + " any more"};
  return found->second;
}

std::vector<link_ref> message_engine::external_links() const {
  const std::lock_guard guard{open_lock_};
  std::vector<link_ref> all;
  all.reserve(external_links_.size());
  for (const auto& [number, link] : external_links_) all.push_back(link);
  return all;
}

int message_engine::draw_external_number(bool is_client) {
  const int offset = is_client ? 0 : server_offset;
  const std::lock_guard guard{open_lock_};
  do {
    const bool starts = last_external_ == 0 || last_external_ == server_offset;
    last_external_ = starts ? first_external : last_external_ + 1;
  } while (external_links_.contains(last_external_ + offset));
  return last_external_ + offset;
}

void message_engine::add_external(peer_link& link) {
  const std::lock_guard guard{open_lock_};
  external_links_.emplace(link.rank(), link.hold());
}

void message_engine::remove_external(const peer_link& link) {
  const std::lock_guard guard{open_lock_};
  of_departed_peers_.add(link);
  external_links_.erase(link.rank());
}

void link_totals::add(const peer_link& link) noexcept {
  frames_sent += link.counts.frames_sent.load();
  frames_received += link.counts.frames_received.load();
  bytes_sent += link.counts.bytes_sent();
  bytes_received += link.counts.bytes_received.load();
}

link_totals message_engine::totals() const {
  const std::lock_guard guard{open_lock_};
  link_totals sum = of_departed_peers_;
  for (const auto& link : open_) sum.add(*link);
  for (const auto& [number, link] : external_links_) sum.add(*link);
  return sum;
}

void message_engine::add_extra_endpoint(extra_endpoint& added) {
  extra_endpoints_.push_back(&added);
  extra_fabrics_.push_back(&added.endpoint());
}

void message_engine::remove_extra_endpoint(extra_endpoint& removed) {
  std::erase(extra_endpoints_, &removed);
  std::erase(extra_fabrics_, &removed.endpoint());
}

bool message_engine::poll_extra_endpoints() {
  bool moved = false;
  for (extra_endpoint* each : extra_endpoints_) moved |= each->poll();
  return moved;
}

void message_engine::wait(duration timeout) {
  // A timer that drops an external peer completes its transfers, after the poll that would have
  // seen them.
  if (!arrivals_.empty()) return;
  endpoint_.wait(timeout, extra_fabrics_);
}

}  // namespace odeon::detail
