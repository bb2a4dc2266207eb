#include "collectives/put_window.hpp"

#include <algorithm>
#include <atomic>

#include "collectives/team_core.hpp"

namespace odeon::detail {

struct put_window::piece final : transfer {
  void on_completion(fabric::completion& event) noexcept override {
    const std::shared_ptr<piece> last = std::move(self);
    const std::shared_ptr<team_core> owner = std::move(team);
    status = event.status;
    has_ended.store(true);
    owner->resume_soon(number);
    owner->net().transfers().end(epoch);
  }

  std::size_t size = 0;
  std::uint64_t number = 0;
  transfer_count::epoch epoch = 0;
  /// The poller's, until it `has_ended`.
  std::shared_ptr<piece> self;
  std::shared_ptr<team_core> team;
  result<> status;
  std::atomic<bool> has_ended{false};
};

put_window::put_window(team_core& team, std::uint64_t number, peer_link& link,
                       const fabric::memory_key& key, fabric::bytes data, std::size_t start)
    : team_{team}, number_{number}, link_{link}, key_{key}, data_{data}, issued_{start} {
  if (!link.endpoint().path_to(link.route()).has_rdma) return;
  if (result<fabric::region> known = link.endpoint().register_source(data))
    source_ = std::move(*known);
  // The fabric copies data into messages until it has a lease on the receiver's memory. It has one
  // by the time that its first operation ends.
  this->start(0);
}

void put_window::start(std::size_t size) {
  piece& next = *under_way_.emplace_back(std::make_shared<piece>());
  next.size = size;
  next.number = number_;
  next.self = under_way_.back();
  next.team = team_.shared_from_this();
  next.epoch = team_.net().transfers().begin();
  fabric::completion refusal;
  refusal.status =
      link_.endpoint().put(link_.route(), key_, issued_, data_.data() + issued_, {.run = size},
                           team_.net().completions(), static_cast<transfer*>(&next));
  if (!refusal.status) next.on_completion(refusal);
  issued_ += size;
  link_.counts.other_bytes_sent += size;
}

void put_window::issue(std::size_t reach, bool may_be_short) {
  constexpr std::size_t most_under_way = 4;
  while (issued_ < reach && under_way_.size() < most_under_way &&
         (under_way_.empty() || under_way_.front()->size != 0)) {
    const std::size_t size = std::min(piece_size, reach - issued_);
    if (size < piece_size && reach != data_.size() && !may_be_short) return;
    start(size);
  }
}

std::optional<std::size_t> put_window::collect() {
  std::size_t arrived = 0;
  for (; !under_way_.empty() && under_way_.front()->has_ended.load(); under_way_.pop_front()) {
    const piece& oldest = *under_way_.front();
    if (!oldest.status && oldest.status.error().code() == errc::invalid_argument)
      return std::nullopt;
    oldest.status.value();
    arrived += oldest.size;
  }
  return arrived;
}

bool put_window::is_lending() const noexcept {
  return !std::ranges::all_of(under_way_, [](const auto& each) { return each->has_ended.load(); });
}

}  // namespace odeon::detail
