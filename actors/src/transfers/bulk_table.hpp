#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/tagged_message.hpp"
#include "transfers/bulk_sender.hpp"
#include "transfers/held_frames.hpp"
#include "transfers/offer_table.hpp"

namespace odeon::detail {

class channel_core;
class channel_router;
class scheduler;

/// The actors of a rank's bulk transfers: the program's, and those that carry the parts of its
/// links' large frames. It passes each note to its actor, and has the poller give them their turns.
class bulk_table final : public frame_carrier {
 public:
  explicit bulk_table(channel_router& router);

  // Any thread may make these calls.

  /// These two throw for a rank that is not in the job, and for bad options.
  bulk_transfer send(int rank, tag label, fabric::bytes data, const bulk_options& options);
  bulk_transfer receive(int rank, tag label, std::span<std::byte> into);
  fabric::buffer carry(peer_link& to, lane which, fabric::buffer&& frame,
                       attachment_list&& attached) override;
  /// The transfers that have not ended, or only the sends among them.
  void describe_waits(std::vector<std::string>& waits, bool only_sends = false) const;
  /// The job is not quiet until the poller has run the work.
  void hand_to_poller(callback work);
  [[nodiscard]] scheduler& pool() const noexcept;
  [[nodiscard]] message_engine& net() const noexcept { return net_; }

  // The rest are the poller's.

  /// These two throw for what makes no sense.
  void hold(peer_link& from, lane which, fabric::buffer&& frame) override;
  void on_note(peer_link& from, std::uint64_t label, fabric::bytes body);
  /// Whether no transfer whose ends have met is under way on it.
  [[nodiscard]] bool is_idle(const peer_link& link) const;
  void lose(const peer_link& link);
  void close(const error& cause);

  /// Why no transfer can use that link, if none can.
  [[nodiscard]] std::optional<error> refusal(const peer_link& link) const;
  void tell(peer_link& link, const bulk_note& note,
            std::optional<completion<void>> acknowledged = std::nullopt);
  offer_table& offers_from(peer_link& link);
  void add_sender(std::uint64_t id, std::shared_ptr<bulk_sender> sender) {
    senders_.emplace(id, std::move(sender));
  }
  void forget_sender(std::uint64_t id) { senders_.erase(id); }
  void forget_receiver(const bulk_receiver& ended);

 private:
  struct handed_work {
    callback work;
    transfer_count::epoch epoch;
  };

  void run_handed();
  /// `owner` keeps the data, and the transfer holds it until it has ended.
  void send_part(const link_ref& link, std::uint64_t id, fabric::bytes data,
                 std::shared_ptr<void> owner, transfer_count::epoch epoch);
  bulk_transfer hand_out(const std::shared_ptr<bulk_core>& core);

  channel_router& router_;
  message_engine& net_;
  std::atomic<std::uint64_t> next_id_{1};

  mutable spin_lock lock_;
  std::vector<handed_work> handed_;
  /// Once every actor has ended after `close`. Nobody polls any more.
  bool is_drained_ = false;
  /// For a report of deadlock. Those that have gone are swept out whenever it has doubled.
  std::vector<std::weak_ptr<bulk_core>> started_;
  std::size_t next_sweep_ = 0;

  std::optional<error> closed_;
  std::map<std::uint64_t, std::shared_ptr<bulk_sender>> senders_;
  /// These three are by rank. The channel is the one that this end's notes take.
  std::map<int, offer_table> offers_;
  std::map<int, std::shared_ptr<held_frames>> held_;
  std::map<int, std::shared_ptr<channel_core>> channels_;
};

}  // namespace odeon::detail
