#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "odeon/actors/detail/connection.hpp"
#include "odeon/actors/detail/timers.hpp"
#include "odeon/actors/detail/transfer_count.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/endpoint_access.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/handshake.hpp"

namespace odeon::detail {

class progress_engine;
class recorder;

/// Everyone in a job, by rank. Runtimes in one process share it.
struct roster {
  struct member {
    std::uint64_t incarnation = 0;
    std::vector<std::byte> address;
    /// Equal for the ranks of one host.
    std::uint64_t host = 0;
  };

  qos::job_key key{};
  std::vector<member> members;
};

/// Takes what the poller finds. Any call may throw, which ends the job.
class frame_handler {
 public:
  /// A record in the lane `direct`. The handler owes the link its `cost`.
  virtual void on_record(connection& from, const qos::record& record, std::uint64_t cost) = 0;
  /// A frame in one of the master's lanes. Only those in `calls` are `charged`.
  virtual void on_calls(connection& from, fabric::buffer&& frame, bool charged) = 0;
  /// The link has just been lost, and the job goes on. Nothing more comes from it.
  virtual void on_loss(connection& link) = 0;

 protected:
  ~frame_handler() = default;
};

/// Moves the large frames of links.
class frame_carrier {
 public:
  /// Any thread. Takes a frame, and gives the one in the lane `bulk` that stands for it.
  virtual fabric::buffer carry(connection& to, lane which, fabric::buffer&& frame) = 0;
  /// By the poller: such a frame, or any behind one. Each goes to `network::deliver` in its turn.
  virtual void hold(connection& from, lane which, fabric::buffer&& frame) = 0;

 protected:
  ~frame_carrier() = default;
};

/// The context of an operation or a subscription on the fabric. The poller tells it of each
/// completion.
class transfer {
 public:
  virtual void on_completion(fabric::completion& event) noexcept = 0;

 protected:
  ~transfer() = default;
};

/// A further endpoint, for guests. The poller drives it, and sleeps on it too.
class outpost {
 public:
  [[nodiscard]] virtual fabric::endpoint& endpoint() const noexcept = 0;
  /// Returns whether anything moved.
  virtual bool poll() = 0;

 protected:
  ~outpost() = default;
};

/// Of some links, since they opened.
struct link_totals {
  void add(const connection& link) noexcept;

  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
};

struct network_settings {
  qos::peer self;
  int size = 1;
  qos::credit_limits limits;
  std::size_t max_message = 0;
  /// Whether the job goes on when a rank is lost.
  bool survives = false;
  /// Null unless the rank keeps a trace or statistics. It outlives the network.
  recorder* recording = nullptr;
};

/// A rank's links, which open on first use. Any thread may call it, except where marked.
class network {
 public:
  network(fabric::endpoint& endpoint, const clock& time, const network_settings& settings,
          frame_handler& handler, handle_table& handles, std::function<void(const error&)> fail);
  ~network();

  /// Before any other call.
  void join(std::shared_ptr<const roster> job) { roster_ = std::move(job); }

  /// Throws for a rank that is not in the job, or that no transport reaches.
  connection& to(int rank) {
    connection* const known = find(rank);
    return known != nullptr ? *known : open(rank);
  }

  /// Null unless the link to that rank is open.
  [[nodiscard]] connection* find(int rank) const noexcept {
    const auto index = static_cast<std::size_t>(rank);
    // Pairs with `open`: the connection is whole.
    return index < by_rank_.size() ? by_rank_[index].load(std::memory_order_acquire) : nullptr;
  }

  /// As `to`, for a rank or a guest. Throws `errc::peer_lost` for a guest that has gone.
  link_ref to_peer(int number);

  /// The links to ranks that are open now.
  [[nodiscard]] std::vector<connection*> connections() const;

  /// Whoever holds the scheduler's persona only. Returns whether anything moved.
  bool poll() {
    const bool moved = !outposts_.empty() && poll_outposts();
    return ((endpoint_.progress() || !arrivals_.empty()) && take_arrivals()) || moved;
  }

  /// By the same. Spins briefly for a short frame from this host, which it leaves in `frame`.
  bool await_short(fabric::detail::short_message& frame, unsigned looks) {
    return arrivals_.empty() &&
           fabric::detail::endpoint_access::take_short(endpoint_, link_tag, frame, looks);
  }
  /// Takes such a frame, as `poll` would.
  void take_short(const fabric::detail::short_message& frame);
  /// In place of that, for a caller that will itself serve a frame of calls, unrecorded. Gives
  /// its link, which the caller must tell `delivered_calls` and `pass_on_credit`. Null, having done
  /// nothing, for any frame that needs more than that.
  [[gnu::always_inline]] connection* accept_calls(const fabric::detail::short_message& frame) {
    connection* const from = proven(frame.peer);
    return from != nullptr && from->try_receive_calls(frame.view()) ? from : nullptr;
  }

  /// By the same. Sleeps in all endpoints at once.
  void wait(duration timeout);

  /// Guests, in the order of their numbers.
  [[nodiscard]] std::vector<link_ref> guests() const;
  /// Of ranks and guests, past and present.
  [[nodiscard]] link_totals totals() const;

  // These are the poller's, up to `reject`.

  /// Neither during `poll`.
  void add_outpost(outpost& added);
  void remove_outpost(outpost& removed);
  [[nodiscard]] std::span<fabric::endpoint* const> outpost_endpoints() const noexcept {
    return outpost_endpoints_;
  }
  /// One that no guest has, nor has had for a long time.
  [[nodiscard]] int draw_guest_number(bool is_client);
  void add_guest(connection& link);
  void remove_guest(const connection& link);

  /// The link to the peer with that number on the fabric, if it has proved that it has the key.
  [[nodiscard]] connection* proven(fabric::peer_id route) const noexcept {
    return route < proven_.size() ? proven_[route] : nullptr;
  }
  /// A frame as it came, from a peer that has proved itself.
  void receive(connection& from, fabric::buffer& frame);
  /// Hands a frame's records on. Throws if they make no sense.
  void deliver(connection& from, lane which, fabric::buffer& frame);
  /// The peer has broken the protocol, which ends the job, or a guest's link.
  void reject(const connection& from, const error& cause);

  /// Some link has credit that is not worth a frame yet. It returns soon all the same.
  void owe_credit() {
    if (!credit_planned_.load()) [[unlikely]]
      plan_credit_return();
  }

  /// Where a `transfer` asks for its completions.
  [[nodiscard]] fabric::completion_queue& completions() noexcept { return arrivals_; }
  [[nodiscard]] transfer_count& transfers() noexcept { return transfers_; }
  [[nodiscard]] const transfer_count& transfers() const noexcept { return transfers_; }

  /// From now on a peer that goes is no failure: this rank has nothing more to hear.
  void expect_departures() noexcept { leaving_.store(true); }
  /// Nor is one that falls silent: no rank waits for another any more.
  void expect_silence() noexcept { has_parted_.store(true); }

  [[nodiscard]] bool expects_departures() const noexcept { return leaving_.load(); }

  /// The link has broken. That ends the job, unless it survives losses: then `on_doubt` decides.
  /// A guest's just ends.
  void lose(const connection& link, const error& cause) noexcept;
  /// The rank is dead. That ends the job, or else the poller soon cuts the rank off.
  void declare_lost(int rank, const error& cause, bool is_silent) noexcept;
  /// The link to that rank, if it is lost.
  [[nodiscard]] const connection* lost_link(int rank) const noexcept;

  [[nodiscard]] const network_settings& settings() const noexcept { return settings_; }
  [[nodiscard]] recorder* recording() const noexcept { return settings_.recording; }
  [[nodiscard]] const roster& job() const noexcept { return *roster_; }
  [[nodiscard]] fabric::endpoint& endpoint() const noexcept { return endpoint_; }
  [[nodiscard]] const clock& time() const noexcept { return time_; }
  [[nodiscard]] handle_table& handles() const noexcept { return handles_; }

  /// The scheduler sets these before any link is used. Its personas stage their own batches.
  progress_engine* engine = nullptr;
  detail::timers* timers = nullptr;
  /// Set as early.
  frame_carrier* carrier = nullptr;
  /// Set as early, in a job that survives losses. It leads to `declare_lost`, here or at that rank.
  std::function<void(int rank, const error& cause)> on_doubt;

  /// How the error of `to_peer` begins, for a server.
  static constexpr const char* no_server = "there is no link to the server that was ";
  /// The fabric's tag for every frame of a link.
  static constexpr fabric::tag link_tag = 0x6f64'656f'6e00'0001;

 private:
  connection& open(int rank);
  [[nodiscard]] connection* opened_as(std::size_t ordinal) const;
  void plan_credit_return();
  void cut_off(int rank, const error& cause);
  bool poll_outposts();
  bool take_arrivals();
  void take(fabric::completion& event);
  /// `owner` is the buffer that holds the frame, which may be taken, or null.
  void take_message(fabric::peer_id route, fabric::bytes frame, fabric::buffer* owner);
  void take_proven(connection& from, fabric::bytes frame, fabric::buffer* owner);
  fabric::buffer keep(fabric::bytes frame, fabric::buffer* owner);
  void take_frame(connection& from, lane which, fabric::bytes frame, fabric::buffer* owner);
  void take_records(connection& from, fabric::bytes records);
  void take_from_stranger(fabric::peer_id route, fabric::bytes frame);
  void lose_route(fabric::peer_id route, const error& cause);
  result<> admit(fabric::peer_id route, fabric::bytes hello);

  fabric::endpoint& endpoint_;
  const clock& time_;
  network_settings settings_;
  frame_handler& handler_;
  handle_table& handles_;
  std::function<void(const error&)> fail_;
  std::shared_ptr<const roster> roster_;
  std::atomic<bool> leaving_{false};
  std::atomic<bool> has_parted_{false};
  std::atomic<bool> credit_planned_{false};

  std::vector<std::atomic<connection*>> by_rank_;
  mutable std::mutex open_lock_;
  std::vector<std::unique_ptr<connection>> open_;
  std::map<int, link_ref> guests_;
  int last_guest_ = 0;
  link_totals of_departed_guests_;

  alignas(64) transfer_count transfers_;

  alignas(64) fabric::completion_queue arrivals_;
  /// By the fabric's number: those who have proved that they have the key.
  std::vector<connection*> proven_;
  std::vector<outpost*> outposts_;
  std::vector<fabric::endpoint*> outpost_endpoints_;
};

}  // namespace odeon::detail
