#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "transfers/bulk_receiver.hpp"

namespace odeon::detail {

/// Pairs one peer's offers with receivers, in order for each tag, and passes the peer's later notes
/// to them. It belongs to the poller. A call throws if what the peer has sent makes no sense.
class offer_table {
 public:
  explicit offer_table(peer_link& link) noexcept : link_{link} {}

  /// For a receiver that takes the next offer with its tag.
  void add(std::shared_ptr<bulk_receiver> receiver);
  /// For one whose offer is known.
  void pair_up(const std::shared_ptr<bulk_receiver>& receiver, const bulk_note& offer);
  void forget(const bulk_receiver& receiver);

  void on_note(const bulk_note& note);

  [[nodiscard]] bool is_idle() const noexcept { return paired_.empty(); }
  void break_all(const error& cause) const;

 private:
  void match(std::uint64_t label);

  peer_link& link_;
  /// By tag, oldest first.
  std::multimap<std::uint64_t, std::shared_ptr<bulk_receiver>> waiting_;
  /// An offer that is withdrawn becomes that note. It still takes its receiver, so that later ones
  /// pair up alike however the race went.
  std::multimap<std::uint64_t, bulk_note> offers_;
  /// By the sender's number.
  std::map<std::uint64_t, std::shared_ptr<bulk_receiver>> paired_;
};

}  // namespace odeon::detail
