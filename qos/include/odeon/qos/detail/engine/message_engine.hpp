#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/endpoint/endpoint_access.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/engine/external_links.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"
#include "odeon/qos/detail/engine/transfer_count.hpp"
#include "odeon/qos/detail/protocols/handshake.hpp"

namespace odeon::detail {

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

/// What the engine needs from the layer above. The first two are the poller's, and may throw, which
/// ends the job.
class engine_host {
 public:
  /// A frame in one of the master's lanes. Only those in `calls` are `charged`.
  virtual void on_calls(peer_link& from, fabric::buffer&& frame, bool charged) = 0;
  /// The link has just been lost, and the job goes on. Nothing more comes from it.
  virtual void on_loss(peer_link& link) = 0;
  /// Has the poller call `message_engine::cut_off`. Any thread.
  virtual void on_death(int rank, const error& cause) = 0;
  /// Has the poller run `work` once that time has passed. Any thread.
  virtual void run_after(duration delay, callback work) = 0;
  /// Has the poller run `work` next. The rank is not idle until then. Any thread.
  virtual void run_soon(callback work) = 0;

 protected:
  ~engine_host() = default;
};

/// Takes a rank's record in the lane `direct`, on the poller, and owes the link its `cost`. It
/// throws for one that makes no sense, which ends the job.
using record_handler = std::function<void(peer_link& from, const qos::record&, std::uint64_t cost)>;

/// Moves the large frames of links.
class frame_carrier {
 public:
  /// Any thread. Takes a frame and its attachments, and gives the frame in the lane `bulk` that
  /// stands for them. The body of that one starts with their size in all.
  virtual fabric::buffer carry(peer_link& to, lane which, fabric::buffer&& frame,
                               attachment_list&& attached) = 0;
  /// By the poller: such a frame, or any behind one. Each goes to `message_engine::deliver` in its
  /// turn.
  virtual void hold(peer_link& from, lane which, fabric::buffer&& frame) = 0;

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

struct network_settings {
  qos::peer self;
  int size = 1;
  qos::credit_limits limits;
  std::size_t max_message = 0;
  /// Whether the job goes on when a rank is lost.
  bool survives = false;
  /// Null unless the rank keeps a trace or statistics. It outlives the engine.
  recorder* recording = nullptr;
};

/// A rank's links, which open on first use, and the table of handlers for what arrives on them.
/// It knows nothing of actors or personas. Any thread may call it, except where marked.
class message_engine final : fabric::detail::in_place_reader {
 public:
  message_engine(fabric::endpoint& endpoint, const clock& time, const network_settings& settings,
                 engine_host& host, handle_table& handles, std::function<void(const error&)> fail);
  ~message_engine();

  /// Before any other call.
  void join(std::shared_ptr<const roster> job) { roster_ = std::move(job); }

  /// Before any link is used. `any_call` stands for each kind from itself up.
  void set_handler(std::uint32_t kind, record_handler handler) {
    handlers_.at(kind) = std::move(handler);
  }
  static constexpr std::uint32_t any_call = 31;

  /// Throws for a rank that is not in the job, or that no transport reaches.
  peer_link& to(int rank) {
    peer_link* const known = find(rank);
    return known != nullptr ? *known : open(rank);
  }

  /// Null unless the link to that rank is open.
  [[gnu::always_inline]] [[nodiscard]] peer_link* find(int rank) const noexcept {
    const auto index = static_cast<std::size_t>(rank);
    // Pairs with `open`: the link is whole.
    return index < by_rank_.size() ? by_rank_[index].load(std::memory_order_acquire) : nullptr;
  }

  /// As `to`, for a rank or an external peer. Throws `errc::peer_lost` for an external peer that
  /// has gone.
  link_ref to_peer(int number) {
    return number < first_external ? to(number).hold() : externals_.find(number);
  }

  /// The links to ranks that are open now.
  [[nodiscard]] std::vector<peer_link*> rank_links() const;

  /// Whoever holds the scheduler's persona only. Returns whether anything moved.
  bool poll() {
    const bool moved = externals_.poll();
    return ((endpoint_.progress() || !arrivals_.empty()) && take_arrivals()) || moved;
  }

  /// The poller only. Spins briefly for a short frame from this host, which it leaves in `frame`.
  bool await_short(fabric::detail::short_message& frame, unsigned looks) {
    return arrivals_.empty() &&
           fabric::detail::endpoint_access::take_short(endpoint_, link_tag, frame, looks);
  }
  /// Takes such a frame, as `poll` would.
  void take_short(const fabric::detail::short_message& frame);
  /// In place of that, for a caller that will itself serve a frame of calls, unrecorded. It calls
  /// `before_arrival`, counts the frame as arrived, and gives its link, whose flow the caller must
  /// later tell `pass_on_credit`. Null, having done nothing, for a frame that needs more than that.
  [[gnu::always_inline]] peer_link* accept_calls(const fabric::detail::short_message& frame,
                                                 const auto& before_arrival) {
    peer_link* const from = proven(frame.peer);
    if (from == nullptr || from->holds_frames || !from->may().call ||
        !from->protocol_.try_accept(frame.view(), static_cast<std::uint8_t>(lane::calls),
                                    [] { return true; })) [[unlikely]]
      return nullptr;
    from->note_frame(lane::calls, frame.size);
    before_arrival();
    from->note_delivered(lane::calls, cost_of_calls(frame.size));
    if (from->flow.waiting_for_room() != 0) [[unlikely]]
      from->flow.offer_room();
    return from;
  }

  /// The poller only. Spins briefly for the next frame of a rank on this host. If that is one of
  /// calls, it offers the records to `serve`, which returns whether it has served them and may not
  /// throw. Any other frame stays where it is.
  template <class Serve>
  [[gnu::always_inline]] bool await_calls(peer_link& from, unsigned looks, const Serve& serve) {
    struct one_frame final : in_place_reader {
      one_frame(peer_link& link, const Serve& work) noexcept : from{link}, serve{work} {}
      bool try_read(fabric::peer_id /*route*/, fabric::bytes frame) noexcept override {
        cost = cost_of_calls(frame.size());
        return try_serve(from, frame, serve);
      }

      peer_link& from;
      const Serve& serve;
      std::uint64_t cost = 0;
    } next{from, serve};
    if (!arrivals_.empty() || proven(from.route()) != &from || recording() != nullptr ||
        !fabric::detail::endpoint_access::read_next(endpoint_, from.route(), link_tag, next, looks))
      return false;
    finish_serving(from, next.cost);
    return true;
  }

  /// The poller only. Sleeps in all endpoints at once.
  void wait(duration timeout);

  [[nodiscard]] external_links& externals() noexcept { return externals_; }
  /// Of ranks and external peers, past and present.
  [[nodiscard]] link_totals totals() const;

  // These are the poller's, up to `reject`.

  /// The link to the peer with that number on the fabric, if it has proved that it has the key.
  [[nodiscard]] peer_link* proven(fabric::peer_id route) const noexcept {
    return route < proven_.size() ? proven_[route] : nullptr;
  }
  /// A frame as it came, from a peer that has proved itself.
  void receive(peer_link& from, fabric::buffer& frame);
  /// Hands a frame's records on. One with attachments has one record. Throws if they make no sense.
  void deliver(peer_link& from, lane which, fabric::buffer& frame, attachment_list&& attached);
  /// The peer has broken the protocol, which ends the job, or an external peer's link.
  void reject(const peer_link& from, const error& cause);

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
  /// An external peer's just ends.
  void lose(const peer_link& link, const error& cause) noexcept;
  /// The rank is dead. That ends the job, or else the poller soon cuts the rank off.
  void declare_lost(int rank, const error& cause, bool is_silent) noexcept;
  /// The poller only. Takes nothing more from that rank, and fails what waits for it.
  void cut_off(int rank, const error& cause);
  /// The link to that rank, if it is lost.
  [[nodiscard]] const peer_link* lost_link(int rank) const noexcept;

  [[nodiscard]] const network_settings& settings() const noexcept { return settings_; }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(settings_.self.id); }
  [[nodiscard]] engine_host& host() const noexcept { return host_; }
  [[nodiscard]] recorder* recording() const noexcept { return settings_.recording; }
  [[nodiscard]] const roster& job() const noexcept { return *roster_; }
  [[nodiscard]] fabric::endpoint& endpoint() const noexcept { return endpoint_; }
  [[nodiscard]] const clock& time() const noexcept { return time_; }
  [[nodiscard]] handle_table& handles() const noexcept { return handles_; }

  /// Ends the job. It returns only in a simulation.
  void fail(const error& cause) const { fail_(cause); }
  /// As those of `engine_host`.
  void run_soon(callback work) const { host_.run_soon(std::move(work)); }
  void run_after(duration delay, callback work) const { host_.run_after(delay, std::move(work)); }

  /// Set before any link is used.
  frame_carrier* carrier = nullptr;
  /// Set as early. The poller offers it the records of a frame of calls that still lies in its
  /// transport. It returns whether it has served them, and may send nothing.
  std::function<bool(peer_link& from, fabric::bytes records)> serve_in_place;
  /// Set as early, in a job that survives losses. It leads to `declare_lost`, here or at that rank.
  std::function<void(int rank, const error& cause)> on_doubt;

  /// The fabric's tag for every frame of a link.
  static constexpr fabric::tag link_tag = 0x6f64'656f'6e00'0001;

 private:
  /// For a frame that still lies in its transport. If it returns true, the caller owes the link a
  /// `finish_serving`.
  [[gnu::always_inline]] static bool try_serve(peer_link& from, fabric::bytes frame,
                                               const auto& serve) noexcept {
    if (from.holds_frames ||
        !from.protocol_.try_accept(frame, static_cast<std::uint8_t>(lane::calls),
                                   [&] { return serve(frame.subspan(sizeof(qos::frame_header))); }))
      return false;
    from.note_frame(lane::calls, frame.size());
    from.note_delivered(lane::calls, cost_of_calls(frame.size()));
    return true;
  }

  /// Returns the credit of such frames, and passes on what they have brought. It makes no fence, so
  /// it may miss a thread that has just begun to wait for room. The timer for credit finds that
  /// one.
  [[gnu::always_inline]] void finish_serving(peer_link& from, std::uint64_t cost) {
    if (from.flow.waiting_for_room() != 0) [[unlikely]]
      from.flow.offer_room();
    if (from.protocol_.receiving().release_alone(cost)) [[unlikely]]
      from.flow.return_credit();
    owe_credit();
  }

  peer_link& open(int rank);
  [[nodiscard]] peer_link* opened_as(std::size_t ordinal) const;
  void plan_credit_return();
  bool try_read(fabric::peer_id route, fabric::bytes frame) noexcept override;
  void release_served();
  bool take_arrivals();
  void take(fabric::completion& event);
  /// `owner` is the buffer that holds the frame, which may be taken, or null.
  void take_message(fabric::peer_id route, fabric::bytes frame, fabric::buffer* owner);
  void take_proven(peer_link& from, fabric::bytes frame, fabric::buffer* owner);
  fabric::buffer keep(fabric::bytes frame, fabric::buffer* owner);
  void take_frame(peer_link& from, lane which, fabric::bytes frame, fabric::buffer* owner);
  void take_records(peer_link& from, fabric::bytes records, std::size_t attached_bytes = 0);
  void take_from_stranger(fabric::peer_id route, fabric::bytes frame);
  void lose_route(fabric::peer_id route, const error& cause);
  result<> admit(fabric::peer_id route, fabric::bytes hello);

  fabric::endpoint& endpoint_;
  const clock& time_;
  network_settings settings_;
  engine_host& host_;
  std::array<record_handler, any_call + 1> handlers_;
  handle_table& handles_;
  std::function<void(const error&)> fail_;
  std::shared_ptr<const roster> roster_;
  std::atomic<bool> leaving_{false};
  std::atomic<bool> has_parted_{false};
  std::atomic<bool> credit_planned_{false};

  std::vector<std::atomic<peer_link*>> by_rank_;
  mutable std::mutex open_lock_;
  std::vector<std::unique_ptr<peer_link>> open_;

  alignas(64) transfer_count transfers_;

  alignas(64) fabric::completion_queue arrivals_;
  /// The credit of the frames that this poll has served in place.
  std::vector<std::pair<peer_link*, std::uint64_t>> served_;
  /// By the fabric's number: those who have proved that they have the key.
  std::vector<peer_link*> proven_;
  external_links externals_;
};

}  // namespace odeon::detail
