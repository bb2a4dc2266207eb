#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collectives/plan.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/runtime/detail/collectives/call_names.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

class team_table;

/// Who is in a team, as one rank sees it.
struct team_members {
  /// The same on all members, and no other team's.
  std::uint64_t id = 0;
  int rank = -1;
  int size = 0;
  /// By rank in the team. Empty for the whole job in its own order.
  std::vector<int> world_ranks{};
};

/// Runs one team's collectives. Each is known by its place in the team's sequence. A failure goes
/// through the remaining steps in place of the value, so that nobody waits for ever. The loss of a
/// member, which every other hears of by itself, fails all that is under way and all that follows.
///
/// It belongs to the master persona, except where marked. Any thread may destroy it.
class team_core : public std::enable_shared_from_this<team_core> {
 public:
  /// Unless the table `keeps` it, it keeps itself alive while a collective is under way.
  team_core(team_table& table, team_members members, lane which, bool keeps);

  /// Any thread.
  [[nodiscard]] team_table& table() const noexcept { return table_; }
  [[nodiscard]] const team_members& members() const noexcept { return members_; }
  [[nodiscard]] int world_rank(int member) const noexcept {
    const std::vector<int>& ranks = members_.world_ranks;
    return ranks.empty() ? member : ranks[static_cast<std::size_t>(member)];
  }
  [[nodiscard]] lane which_lane() const noexcept { return lane_; }
  [[nodiscard]] bool on_master() const noexcept { return find_executor() == &master_; }
  void start(std::unique_ptr<collective> call);
  [[nodiscard]] std::uint64_t next_number() const noexcept { return started_.load(); }
  [[nodiscard]] call_names& names() noexcept { return names_; }

  /// Takes a record, after the team's id.
  void on_message(int sender, reader& in);

  /// Fails what is under way, if a member is among the ranks that are lost.
  void review_losses();
  /// Fails what is under way, and whatever starts later.
  void close(const error& cause);
  [[nodiscard]] bool is_closed() const noexcept { return ended_.has_value(); }
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  void run(std::unique_ptr<collective> call);
  [[nodiscard]] bool has_ended();
  [[nodiscard]] result<> check_arguments(const collective& call) const;
  /// Each returns whether the collective is over.
  bool advance(collective& call);
  bool send_parts(part_exchange& call);
  bool receive_part(part_exchange& call, int sender, reader& in);

  void send(collective& call, int peer);
  void send_encoded(collective& call, int peer, peer_link& link, bool carries);
  bool try_send_flat(const collective& call, peer_link& link, fabric::bytes value);
  template <class Fill>
  void send_or_fail(peer_link& link, std::uint64_t number, result<>& status, Fill fill);
  void receive(collective& call, reader& in);
  void keep_early(std::uint64_t number, int sender, reader& in);
  void finish(collective& call) const;

  team_table& table_;
  message_engine& net_;
  executor& master_;
  team_members members_;
  lane lane_;
  bool kept_by_table_;
  plan plan_;
  /// Taken by the calling thread, so that calls keep their order on the way to the master.
  std::atomic<std::uint64_t> started_{0};
  /// Sorted by number.
  std::vector<std::unique_ptr<collective>> under_way_;
  std::shared_ptr<team_core> busy_;
  std::size_t losses_reviewed_ = 0;
  std::optional<error> ended_;
  /// Messages that came before their step, by number and the sender's rank in the job.
  recycling_map<std::pair<std::uint64_t, int>, fabric::buffer> early_;
  call_names names_;
};

}  // namespace odeon::detail
