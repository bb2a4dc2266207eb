// The part of `network` that knows of guests and their endpoints.

#include <algorithm>

#include "odeon/actors/detail/network.hpp"
#include "odeon/personas/detail/guard.hpp"

namespace odeon::detail {
namespace {

/// Servers' numbers lie this far above clients', so that a number says which it was.
constexpr int server_offset = 1'000'000'000;

}  // namespace

link_ref network::to_peer(int number) {
  if (number < first_guest) return to(number).hold();
  const std::lock_guard guard{open_lock_};
  const auto found = guests_.find(number);
  if (found == guests_.end())
    throw error{errc::peer_lost, number >= first_guest + server_offset
                                     ? no_server + peer_name(number)
                                     : "there is no link to " + peer_name(number) + " any more"};
  return found->second;
}

std::vector<link_ref> network::guests() const {
  const std::lock_guard guard{open_lock_};
  std::vector<link_ref> all;
  all.reserve(guests_.size());
  for (const auto& [number, link] : guests_) all.push_back(link);
  return all;
}

int network::draw_guest_number(bool is_client) {
  const int offset = is_client ? 0 : server_offset;
  const std::lock_guard guard{open_lock_};
  do {
    const bool starts = last_guest_ == 0 || last_guest_ == server_offset;
    last_guest_ = starts ? first_guest : last_guest_ + 1;
  } while (guests_.contains(last_guest_ + offset));
  return last_guest_ + offset;
}

void network::add_guest(connection& link) {
  const std::lock_guard guard{open_lock_};
  guests_.emplace(link.rank(), link.hold());
}

void network::remove_guest(const connection& link) {
  const std::lock_guard guard{open_lock_};
  of_departed_guests_.add(link);
  guests_.erase(link.rank());
}

void link_totals::add(const connection& link) noexcept {
  frames_sent += link.frames_sent();
  frames_received += link.frames_received();
  bytes_sent += link.bytes_sent();
  bytes_received += link.bytes_received();
}

link_totals network::totals() const {
  const std::lock_guard guard{open_lock_};
  link_totals sum = of_departed_guests_;
  for (const auto& link : open_) sum.add(*link);
  for (const auto& [number, link] : guests_) sum.add(*link);
  return sum;
}

void network::add_outpost(outpost& added) {
  outposts_.push_back(&added);
  outpost_endpoints_.push_back(&added.endpoint());
}

void network::remove_outpost(outpost& removed) {
  std::erase(outposts_, &removed);
  std::erase(outpost_endpoints_, &removed.endpoint());
}

bool network::poll_outposts() {
  bool moved = false;
  for (outpost* each : outposts_) moved |= each->poll();
  return moved;
}

void network::wait(duration timeout) {
  // A timer that drops a guest completes its transfers, after the poll that would have seen them.
  if (!arrivals_.empty()) return;
  endpoint_.wait(timeout, outpost_endpoints_);
}

}  // namespace odeon::detail
