#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "collectives/team_table.hpp"
#include "collectives/waves.hpp"
#include "launch/event_log.hpp"
#include "odeon/actors/detail/external/external_peer.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/runtime/runtime.hpp"
#include "services/name_table.hpp"
#include "services/service_life.hpp"

namespace odeon {
struct rank_status;
}

namespace odeon::detail {

class client_listener;
class service_endpoint;

/// What services need of their rank. Any thread may call the functions.
struct service_needs {
  const config& settings;
  const clock& time;
  int rank;
  /// Only in a simulation: the network on which its jobs call each other.
  fabric::sim_network* simulated;
  std::function<std::uint64_t()> random;
  /// Runs work that may block, where it holds up no worker.
  std::function<void(callback)> run_blocking;
  /// Called on the master.
  std::function<void(service_phase)> on_phase;
};

/// A rank's dealings with other programs, as a server and as a client. Any thread may call it,
/// except where marked.
class rank_services {
 public:
  using asker = std::pair<std::shared_ptr<external_peer>, std::uint64_t>;

  explicit rank_services(service_needs needs);
  ~rank_services();

  static rank_services& of(runtime& face) noexcept { return *face.services_; }

  [[nodiscard]] const service_needs& needs() const noexcept { return needs_; }
  [[nodiscard]] bool is_simulated() const noexcept { return needs_.simulated != nullptr; }
  [[nodiscard]] actor_rank& host() const noexcept { return *host_; }
  [[nodiscard]] const config& settings() const noexcept { return needs_.settings; }
  [[nodiscard]] time_point now() const noexcept { return needs_.time.now(); }
  [[nodiscard]] const event_log& log() const;
  [[nodiscard]] name_table& names() noexcept { return names_; }
  [[nodiscard]] service_life& serving() noexcept { return serving_; }
  [[nodiscard]] const service_life& serving() const noexcept { return serving_; }
  /// On the master: the collectives that start and stop the service.
  [[nodiscard]] waves& all_ranks();

  /// Of the whole job.
  [[nodiscard]] std::uint64_t incarnation() const noexcept;
  /// In a simulation every rank does, since its addresses belong to no host.
  [[nodiscard]] bool shares_host(int other) const noexcept;

  /// Has the poller run `work` after that time, outside any poll.
  alarm_id later(duration time, callback work) const;
  /// For a task. The first gives what `work`, which must outlive it, returns or throws there.
  template <class T>
  future<T> on_poller(const std::function<T()>& work) const {
    auto [outcome, done] = make_future<T>();
    later({}, [&work, done = std::move(done)]() mutable { done(attempt<T>(work)); });
    return std::move(outcome);
  }
  future<> pause(duration time) const;

  /// For as long as that lives, another program may end a wait, so that none is a deadlock.
  [[nodiscard]] std::shared_ptr<void> expect_input();
  [[nodiscard]] bool expects_input() const noexcept { return expectations_.use_count() > 1; }
  /// The end of the job has work here only after this.
  void note_use() noexcept { was_used_.store(true); }
  [[nodiscard]] bool was_used() const noexcept { return was_used_.load(); }
  [[nodiscard]] bool is_leaving() const noexcept { return is_leaving_.load(); }

  /// Makes the job fail at its end, unless `is_heard` has been set by then.
  void fail_at_exit(const error& cause, std::shared_ptr<const std::atomic<bool>> is_heard = {});

  /// For an `errc::peer_lost` that nobody has handled. If the peer was a server, work is lost: the
  /// job may connect again, but fails at its end.
  void note_unheard_loss(const error& cause);

  [[nodiscard]] rank_status local_status() const;

  // These are the poller's, up to `status_askers`.

  /// Null until this rank has tried to listen.
  [[nodiscard]] client_listener* listener() const noexcept { return listener_.get(); }
  void open_listener(std::unique_ptr<fabric::endpoint> opened,
                     const std::optional<qos::job_key>& key);
  /// For one call to a server. It goes once its session has.
  service_endpoint& add_endpoint(std::unique_ptr<fabric::endpoint> opened);
  void note_empty_endpoint();

  [[nodiscard]] const std::shared_ptr<client_counts>& client_totals();
  void note_admitted() noexcept { ++admitted_; }
  void note_refused() noexcept { ++refused_; }

  /// The clients that wait for a status, each with its question's token.
  std::vector<asker> status_askers;

  void attach(actor_rank& host, team_table& teams) noexcept {
    host_ = &host;
    teams_ = &teams;
  }
  /// On the master, at the end of the job: ends the links to servers once those have handled what
  /// was sent. Then throws the first failure of `fail_at_exit` that nobody has heard.
  task<> hang_up();
  /// Once no worker runs, and before the rank closes.
  void close();

 private:
  service_needs needs_;
  actor_rank* host_ = nullptr;
  team_table* teams_ = nullptr;
  std::optional<waves> all_ranks_;
  /// Made on first use, so that a rank of a job that serves nobody stays small.
  mutable std::once_flag has_log_;
  mutable std::optional<event_log> log_;
  name_table names_;
  service_life serving_{*this};
  std::shared_ptr<void> expectations_ = std::make_shared<char>();
  std::atomic<bool> was_used_{false};
  std::atomic<bool> is_leaving_{false};
  std::atomic<bool> has_unheard_loss_{false};

  std::mutex failures_lock_;
  std::vector<std::pair<error, std::shared_ptr<const std::atomic<bool>>>> failures_;

  std::unique_ptr<client_listener> listener_;
  std::vector<std::pair<std::unique_ptr<service_endpoint>, std::shared_ptr<void>>> calls_;

  std::atomic<std::uint64_t> admitted_{0};
  std::atomic<std::uint64_t> refused_{0};
  mutable std::mutex counts_lock_;
  std::shared_ptr<client_counts> client_totals_;
};

}  // namespace odeon::detail
