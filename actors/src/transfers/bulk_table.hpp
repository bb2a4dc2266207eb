#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/tagged_message.hpp"
#include "transfers/bulk_receivers.hpp"
#include "transfers/bulk_sender.hpp"

namespace odeon::detail {

class channel_core;
class channel_router;

/// A rank's bulk transfers: the program's, and those that carry its links' large frames. They
/// belong to the poller, and other threads hand it their work.
class bulk_table final : public frame_carrier {
 public:
  explicit bulk_table(channel_router& router);

  /// Any thread. The first two throw for a rank that is not in the job, and for bad options.
  bulk_transfer send(int rank, tag label, fabric::bytes data, const bulk_options& options);
  bulk_transfer receive(int rank, tag label, std::span<std::byte> into);
  fabric::buffer carry(peer_link& to, lane which, fabric::buffer&& frame) override;
  /// The transfers that have not ended, or only the sends among them.
  void describe_waits(std::vector<std::string>& waits, bool only_sends = false) const;

  /// The poller only. The first two throw for what makes no sense.
  void hold(peer_link& from, lane which, fabric::buffer&& frame) override;
  void on_note(peer_link& from, std::uint64_t label, fabric::bytes body);
  /// Whether no transfer whose ends have met is under way on it.
  [[nodiscard]] bool is_idle(const peer_link& link) const;
  void lose(const peer_link& link);
  void close(const error& cause);

 private:
  struct handed_work {
    callback work;
    transfer_count::epoch epoch;
  };

  void hand_to_poller(callback work);
  void run_handed();
  [[nodiscard]] std::optional<error> refusal(const peer_link& link) const;
  void add_sender(peer_link& link, std::uint64_t id, fabric::bytes data,
                  const bulk_options& options, std::shared_ptr<bulk_core> core,
                  std::function<void()> on_end);
  bulk_receivers& receivers_from(peer_link& link);
  void tell(peer_link& link, const bulk_note& note);
  void fail_senders(const peer_link* link, const error& cause);
  bulk_transfer hand_out(const std::shared_ptr<bulk_core>& core);

  channel_router& router_;
  message_engine& net_;
  std::atomic<std::uint64_t> last_id_{0};

  mutable spin_lock lock_;
  std::vector<handed_work> handed_;
  std::optional<error> closed_;
  /// For a report of deadlock. Those that have gone are swept out whenever it has doubled.
  std::vector<std::weak_ptr<bulk_core>> started_;
  std::size_t next_sweep_ = 0;

  std::map<std::uint64_t, bulk_sender> senders_;
  std::map<int, bulk_receivers> receivers_;
  /// By rank: the channel that this end's notes take.
  std::map<int, std::shared_ptr<channel_core>> channels_;
};

}  // namespace odeon::detail
