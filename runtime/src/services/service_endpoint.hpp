#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/detail/external/external_peer.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/qos/detail/protocols/admission.hpp"

namespace odeon::detail {

class service_endpoint;
class rank_services;

/// One connection of a service endpoint, from the first step of its admission until the fabric has
/// forgotten it. It belongs to the poller.
class session : public external_owner, public std::enable_shared_from_this<session> {
 public:
  /// How long the other end may take for all its steps.
  static constexpr duration admission_time = std::chrono::seconds{5};

  session(service_endpoint& at, fabric::peer_id line);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  virtual ~session() = default;

  /// Null before the admission.
  [[nodiscard]] const std::shared_ptr<external_peer>& link() const noexcept { return link_; }
  [[nodiscard]] bool is_lingering() const noexcept { return lingers_for_.has_value(); }
  [[nodiscard]] const std::string& address() const noexcept { return address_; }

  /// Ends it with that error unless its link opens in time.
  void limit_time(duration time, const error& cause);
  /// Tells the other end why.
  void end(const error& cause);
  /// For one that has ended: waits no longer for the other end to take what was sent.
  void stop_lingering();
  void take(fabric::completion& event);
  /// When the rank is about to close: ends at once.
  void close(const error& cause);

 protected:
  /// A step of the admission. It throws to end the session.
  virtual void on_step(fabric::bytes frame) = 0;
  virtual void on_ready() = 0;
  /// Once. `is_ours` says that this end has decided it.
  virtual void on_over(const error& cause, bool is_ours) = 0;
  /// The other end has not taken the last messages in time.
  virtual void on_undelivered(const error& /*cause*/) {}

  void say(fabric::bytes frame);
  /// For an end with no key. Throws unless this user runs the other end, which is that `role`.
  void require_same_user(std::string_view role) const;
  /// Looks for a better way to that endpoint than this connection. Returns whether there is one.
  bool upgrade(fabric::bytes endpoint_address);
  [[nodiscard]] bool is_upgraded() const noexcept { return route_ != line_; }
  /// With what is particular to a client or a server filled in.
  void open_link(external_terms terms);
  /// Loses the link once the other end has been silent for that long.
  void watch_silence(duration timeout);

  service_endpoint& service_endpoint_;
  rank_services& services_;

 private:
  void on_open() final;
  void on_cut(const error& cause, parting how) final;
  void on_end() final;
  void on_hang_up(const fabric::completion& event);
  /// It replaces any earlier one.
  void set_alarm(duration time, callback work);
  void cancel_alarm();
  void release();

  /// What was dialled or accepted. Its end tells of a process that was killed.
  fabric::peer_id line_;
  fabric::peer_id route_;
  std::string address_;
  std::shared_ptr<external_peer> link_;
  std::optional<alarm_id> alarm_;
  std::optional<alarm_id> next_look_;
  int silent_looks_ = 0;
  bool is_over_ = false;
  /// The number of its link, while it waits for the other end to take the last of that.
  std::optional<int> lingers_for_;
  bool has_hung_up_ = false;
  bool is_released_ = false;
};

/// An endpoint apart from the job's, for links with other programs, and its sessions. So those
/// reach neither the job's memory nor its transports. It belongs to the poller.
class service_endpoint : public extra_endpoint {
 public:
  /// The fabric's tag for the steps of an admission.
  static constexpr fabric::tag admission_tag = 0x6f64'656f'6e00'0005;

  service_endpoint(rank_services& services, std::unique_ptr<fabric::endpoint> opened);
  service_endpoint(const service_endpoint&) = delete;
  service_endpoint& operator=(const service_endpoint&) = delete;
  virtual ~service_endpoint();

  [[nodiscard]] rank_services& services() const noexcept { return services_; }
  [[nodiscard]] fabric::endpoint& endpoint() const noexcept final { return *endpoint_; }
  bool poll() final;

  /// Returns false if that peer is another session's.
  bool direct(fabric::peer_id peer, session& to);
  void forget(fabric::peer_id peer);
  /// A session lives from the one to the other.
  void keep(std::shared_ptr<session> begun);
  void let_go(const session& ended);
  [[nodiscard]] std::vector<std::shared_ptr<session>> sessions() const { return sessions_; }
  [[nodiscard]] bool is_empty() const noexcept { return sessions_.empty(); }

  /// When the rank is about to close.
  void close(const error& cause);

 protected:
  virtual void on_accepted(fabric::peer_id /*peer*/) {}

 private:
  bool take_arrivals();

  rank_services& services_;
  fabric::completion_queue arrivals_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::map<fabric::peer_id, session*> by_peer_;
  /// Oldest first.
  std::vector<std::shared_ptr<session>> sessions_;
};

}  // namespace odeon::detail
