#include "odeon/qos/detail/engine/put_window.hpp"

#include <algorithm>

namespace odeon::detail {
namespace {

/// A frame waits for all that is on its way in the same stream. These limits cut that wait to a
/// quarter, and cost the data about a seventh of its speed.
constexpr put_window::limits beside_frames{std::size_t{128} << 10, std::size_t{256} << 10};
/// They hold for this much data after the link's last frame.
constexpr std::size_t narrow_stretch = std::size_t{2} << 20;

std::uint64_t frames_of(const peer_link& link) noexcept {
  return link.counts.frames_sent.load() + link.counts.frames_received.load();
}

}  // namespace

put_window::piece::piece(message_engine& owner, std::size_t bytes,
                         std::function<void()> then) noexcept
    : net{owner}, size{bytes}, epoch{owner.transfers().begin()}, wake{std::move(then)} {}

void put_window::piece::on_completion(fabric::completion& event) noexcept {
  const std::function<void()> then = std::exchange(wake, nullptr);
  transfer_count& count = net.transfers();
  const transfer_count::epoch began = epoch;
  status = event.status;
  // The window's owner may free this piece from here on.
  has_ended.store(true);
  then();
  count.end(began);
}

put_window::put_window(message_engine& net, peer_link& link, fabric::bytes data, std::size_t start,
                       const limits& most, std::function<void()> wake)
    : net_{net},
      link_{link},
      data_{data},
      most_{most},
      wake_{std::move(wake)},
      issued_{start},
      arrived_{start} {
  const fabric::peer_path path = link.endpoint().path_to(link.route());
  most_.gives_way &= !path.has_rdma && !path.shares_memory;
  if (!path.has_rdma || data.size() < smallest_attachment) return;
  if (result<fabric::region> known = link.endpoint().register_source(data))
    source_ = std::move(*known);
}

void put_window::open(const fabric::memory_key& key) {
  key_ = key;
  frames_seen_ = frames_of(link_);
  // The fabric copies data into messages until it has a lease on the peer's memory. It has one by
  // the time that its first operation ends.
  if (source_) start(0);
}

/// One of no bytes reads a byte of the peer's instead.
void put_window::start(std::size_t size) {
  piece& next = under_way_.emplace_back(net_, size, wake_);
  transfer* const context = &next;
  fabric::completion_queue& queue = net_.completions();
  fabric::completion refusal;
  if (link_.is_lost()) {
    // An external peer's endpoint goes with its link.
    refusal.status = link_.refusal();
  } else if (size == 0) {
    refusal.status =
        link_.endpoint().get(link_.route(), key_, 0, &probed_, {.run = 1}, queue, context);
  } else {
    refusal.status = link_.endpoint().put(link_.route(), key_, issued_, &data_[issued_],
                                          {.run = size}, queue, context);
  }
  issued_ += size;
  if (!refusal.status) next.on_completion(refusal);
}

put_window::limits put_window::limits_now() noexcept {
  if (const std::uint64_t frames = frames_of(link_);
      most_.gives_way && std::exchange(frames_seen_, frames) != frames)
    narrow_until_ = issued_ + narrow_stretch;
  if (issued_ >= narrow_until_) return most_;
  return {std::min(most_.piece, beside_frames.piece),
          std::min(most_.under_way, beside_frames.under_way)};
}

void put_window::issue(std::size_t reach, bool may_be_short) {
  const limits most = limits_now();
  while (status_ && issued_ < reach) {
    const std::size_t size = std::min(most.piece, reach - issued_);
    if (size < most.piece && reach != data_.size() && !may_be_short) return;
    if (!under_way_.empty() &&
        (under_way_.front().size == 0 || issued_ - arrived_ + size > most.under_way))
      return;
    start(size);
  }
}

std::size_t put_window::collect() {
  for (; !under_way_.empty() && under_way_.front().has_ended.load(); under_way_.pop_front()) {
    if (status_) status_ = under_way_.front().status;
    if (status_) arrived_ += under_way_.front().size;
  }
  // Whoever learns that all is there may free the memory.
  if (arrived_ == data_.size()) source_.reset();
  return arrived_;
}

bool put_window::is_lending() const noexcept {
  return !std::ranges::all_of(under_way_, [](const piece& each) { return each.has_ended.load(); });
}

}  // namespace odeon::detail
