#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectives/agreement_table.hpp"
#include "collectives/step_waiter.hpp"
#include "collectives/team_core.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon::detail {

/// The teams that a rank is in. It belongs to the master persona, except where marked.
///
/// A team's id is one that its first member has drawn: it holds that member's rank in the job and a
/// count of its draws, so no two teams share one.
class team_table {
 public:
  team_table(actor_rank& host, dist_table& dists);

  /// Any thread.
  [[nodiscard]] team& world() noexcept { return world_; }
  [[nodiscard]] team_core& world_core() const noexcept { return *fixed_[world_id]; }
  [[nodiscard]] team& local();
  /// Each has its own sequence, so the runtime's waves never meet the program's collectives.
  [[nodiscard]] auto quiesce_waves() const noexcept { return fixed_[quiesce_id]; }
  [[nodiscard]] auto exit_waves() const noexcept { return fixed_[exit_id]; }
  [[nodiscard]] auto deadlock_waves() const noexcept { return fixed_[deadlock_id]; }
  [[nodiscard]] team roll_call() const noexcept { return team{fixed_[roll_call_id]}; }
  /// Once, and only in a job that listens.
  [[nodiscard]] std::shared_ptr<team_core> make_service_waves();
  [[nodiscard]] actor_rank& host() const noexcept { return host_; }
  [[nodiscard]] dist_table& dists() const noexcept { return dists_; }
  [[nodiscard]] std::uint64_t draw_id() noexcept;

  /// Makes a team, and gives it the messages that have waited for it.
  std::shared_ptr<team_core> add(team_members members, lane which = lane::calls,
                                 std::shared_ptr<const plan> layout = nullptr);
  /// The team itself, if the decision names no loss.
  std::shared_ptr<team_core> without_lost(const std::shared_ptr<team_core>& team,
                                          const agreement::decision& agreed);

  [[nodiscard]] agreement_table& agreements() noexcept { return agreements_; }
  [[nodiscard]] step_waiter& waiter() noexcept { return waiter_; }
  /// A collective of that team has failed here, so its chunks may come after the team is freed.
  void expect_stray_chunks(std::uint64_t id) { have_failed_.insert(id); }
  void lose(int rank);

  void on_message(peer_link& from, reader& in) {
    if (closed_ || from.is_lost()) return;
    step_waiter::note_served(from, in.remaining());
    const std::uint64_t id = in.read_size();
    if (id < fixed_.size()) return fixed_[id]->on_message(from.rank(), in);
    route(id, from.rank(), in);
  }
  /// As `message_engine::serve_in_place`.
  bool try_take_chunk(peer_link& from, fabric::bytes records) noexcept;

  /// Fails what is under way, and whatever starts later.
  void close();
  [[nodiscard]] bool closed() const noexcept { return closed_; }
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  enum fixed_id : std::uint8_t {
    world_id,
    quiesce_id,
    exit_id,
    deadlock_id,
    roll_call_id,
    agreement_id,
    first_drawn_id
  };

  struct waiting_message {
    int sender;
    fabric::buffer body;
  };

  std::shared_ptr<team_core> make_fixed(fixed_id id, lane which);
  [[nodiscard]] std::uint64_t id_of(std::uint64_t draw, int rank) const noexcept;
  /// Null unless it is one of the `later_teams`.
  [[nodiscard]] std::shared_ptr<team_core> find(std::uint64_t id) const;
  void route(std::uint64_t id, int sender, reader& in);
  /// Those that were not there from the start.
  [[nodiscard]] std::vector<std::shared_ptr<team_core>> later_teams() const;

  actor_rank& host_;
  dist_table& dists_;
  bool closed_ = false;
  step_waiter waiter_{host_};
  agreement_table agreements_;
  /// Of all teams that have the whole job in its own order.
  std::shared_ptr<const plan> job_layout_;
  std::array<std::shared_ptr<team_core>, agreement_id> fixed_;
  team world_;

  /// Draw 0 is for the host's team, which is made on first use.
  std::atomic<std::uint64_t> draws_{1};
  std::mutex local_lock_;
  std::shared_ptr<team_core> local_;
  std::optional<team> local_face_;
  /// Set once, under the lock, when the two above are whole.
  std::atomic<bool> has_local_{false};

  /// The entries of freed teams are swept out whenever the map has doubled.
  std::map<std::uint64_t, std::weak_ptr<team_core>> split_;
  std::size_t next_sweep_ = 0;
  std::set<std::uint64_t> have_failed_;
  /// By the id of a team that this rank has not made yet.
  std::map<std::uint64_t, std::vector<waiting_message>> waiting_;
};

}  // namespace odeon::detail
