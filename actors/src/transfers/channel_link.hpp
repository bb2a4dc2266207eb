#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "odeon/actors/channel.hpp"
#include "odeon/actors/detail/transfers/traffic.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

class channel_link;
class channel_router;

/// Why a channel was opened. The numbers cross the wire.
enum class channel_purpose : std::uint8_t { program, bulk, io };

/// Marks the label of a message to an actor, whose id is the rest. No tag has this bit.
inline constexpr std::uint64_t actor_label = std::uint64_t{1} << 63;

/// What stands behind the handles of one end of a channel.
class channel_core final : public creditor {
 public:
  channel_core(std::shared_ptr<channel_link> owner, qos::channel_id number, channel_purpose use,
               qos::attributes checked)
      : link{std::move(owner)}, id{number}, purpose{use}, settings{std::move(checked)} {}

  void consumed(std::uint64_t cost) noexcept override;
  void handled(std::uint64_t receipt, bool was_delivered) noexcept override;

  const std::shared_ptr<channel_link> link;
  const qos::channel_id id;
  const channel_purpose purpose;
  const qos::attributes settings;
  caf::actor actor;

 private:
  friend class channel_link;

  // The link's lock guards these.
  bool is_open_ = false;
  std::optional<completion<channel>> opener_;
  std::vector<completion<void>> closers_;
  /// Of the opening and of the closing, while this end waits for them.
  std::vector<transfer_count::epoch> handshakes_;
  std::optional<result<>> ending_;
  qos::channel_statistics last_statistics_;
};

/// Drives the `qos::channel_set` of one peer over the fabric. Senders write its frames themselves,
/// and the poller does all else. Any thread may call it, except where marked.
///
/// Each send, opening and closing counts among the network's `transfers` until it has ended.
class channel_link final : public transfer, public std::enable_shared_from_this<channel_link> {
 public:
  channel_link(channel_router& owner, peer_link& link);

  [[nodiscard]] channel_router& owner() const noexcept { return owner_; }
  [[nodiscard]] int rank() const noexcept { return link_->rank(); }
  [[nodiscard]] peer_link& link() const noexcept { return *link_; }

  /// Sends may follow at once. Throws if the channel cannot even be asked for, and then leaves
  /// `done` alone.
  std::shared_ptr<channel_core> open(const qos::attributes& wanted, channel_purpose purpose,
                                     std::optional<completion<channel>>& done);
  /// `keeps` lives until the send has ended. A send that is refused leaves the payload alone, and
  /// returns false.
  bool send(const channel_core& channel, std::uint64_t label, fabric::buffer& payload,
            std::optional<completion<void>> done, caf::strong_actor_ptr keeps = nullptr);
  void close(channel_core& channel, std::optional<completion<void>> done);
  void consumed(qos::channel_id channel, std::size_t size) noexcept;
  void handled(qos::channel_id channel, std::uint64_t receipt, bool was_delivered) noexcept;

  [[nodiscard]] qos::channel_statistics statistics(const channel_core& channel) const;
  void list_open(std::vector<channel>& all) const;
  /// Of all its channels, past and present.
  [[nodiscard]] std::uint64_t resends() const;
  /// Whether no send, opening or closing is under way.
  [[nodiscard]] bool is_idle() const;
  void add_traffic(traffic& sum) const;
  void describe_waits(std::vector<std::string>& waits) const;

  /// The poller only. Throws for a frame that makes no sense.
  void read(fabric::bytes frame, bool is_sure);
  /// The poller only. Fails what is under way and all that follows, and lets go of the runtime.
  void end(const error& cause);

 private:
  struct open_send {
    std::optional<completion<void>> done;
    caf::strong_actor_ptr keeps;
    transfer_count::epoch epoch;
  };

  /// An event, with what it needs once the lock is free.
  struct job {
    qos::channel_event* event;
    std::shared_ptr<channel_core> channel;
    std::optional<open_send> send;
  };

  using guard = std::unique_lock<spin_lock>;

  std::shared_ptr<channel_core> add(qos::channel_id id, channel_purpose purpose);
  void cancel(qos::channel_id channel, std::uint64_t token);
  void write_frames(time_point now);
  void plan(time_point due);
  void on_timer(time_point due);
  void on_completion(fabric::completion& event) noexcept override;
  /// The poller only. It frees the lock.
  void serve(guard& held);
  void note_events();
  void run(job& next);
  void finish_opening(const std::shared_ptr<channel_core>& channel, const result<>& status);
  void finish_closing(channel_core& channel, const result<>& status);

  channel_router& owner_;
  message_engine& net_;
  const link_ref link_;

  /// None of the program's code runs under it, but a policy and a component.
  mutable spin_lock lock_;
  /// Empty once it has ended, for the reason in `ending_`.
  std::optional<qos::channel_set> set_;
  std::optional<error> ending_;
  std::map<qos::channel_id, std::shared_ptr<channel_core>> channels_;
  qos::pending_table<open_send> sends_;
  std::uint64_t unfinished_ = 0;
  std::uint64_t resends_of_closed_ = 0;

  fabric::buffer frame_;
  /// A sure frame that the transport had no room for. The poller sends it, and hears when it left.
  fabric::buffer backlog_;
  std::optional<transfer_count::epoch> backlog_epoch_;
  /// Itself, while the fabric has the backlog. That may outlast the link.
  std::shared_ptr<channel_link> lent_backlog_;
  qos::burst_detector bursts_;
  qos::batch batch_;
  std::size_t batched_bytes_ = 0;
  time_point planned_ = time_point::max();
  std::uint64_t sure_frames_sent_ = 0;
  std::uint64_t sure_frames_read_ = 0;

  /// The poller's.
  std::vector<job> jobs_;
};

}  // namespace odeon::detail
