#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "odeon/actors/detail/transfers/subscriber.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

/// Holds tagged messages, with their credit, until a subscription takes them. Any thread may call
/// it, except where marked.
class tag_table {
 public:
  explicit tag_table(message_engine& net) noexcept : net_{net} {}

  subscription subscribe(tag label, std::unique_ptr<subscriber> listener);

  /// The poller only. A `receipt` that is not 0 goes back to the creditor once the function has
  /// run.
  void deliver(std::uint64_t label, int rank, fabric::buffer&& payload, credit_note&& credit,
               std::uint64_t receipt);
  /// The poller only: one that came on no channel.
  void on_record(peer_link& from, fabric::bytes body, std::uint64_t cost);

  /// Ends every subscription, and drops what waits.
  void close();
  void describe_waits(std::vector<std::string>& waits) const;
  /// The messages of living ranks that no subscription has taken.
  void describe_leftovers(std::vector<std::string>& left) const;

 private:
  class queue;
  class link_creditor;

  static std::string tag_name(std::uint64_t label);
  const std::shared_ptr<queue>& queue_of(std::uint64_t label);

  message_engine& net_;
  mutable spin_lock lock_;
  std::map<std::uint64_t, std::shared_ptr<queue>> queues_;
  /// Those with no subscription and no message are swept out whenever the map has doubled.
  std::size_t next_sweep_ = 0;
  /// By the link's ordinal. The poller's.
  std::vector<std::shared_ptr<link_creditor>> creditors_;
};

}  // namespace odeon::detail
