#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectives/agreement.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"

namespace odeon::detail {

class team_core;

/// Knows who is lost, and runs the agreements of a rank's teams over its links. It belongs to the
/// master persona.
///
/// A team's agreements outlive its last handle, since a member whose leader died may still ask for
/// the last decision. So the members report along the team's tree that they have released it, and
/// the root then tells all to forget it. A team that loses a member before that is never forgotten.
class agreement_table {
 public:
  /// A team has one sequence of agreements for each. Every survivor joins a regrouping, whereas one
  /// that has seen a collective fail may never come to the next split.
  enum class topic : std::uint8_t { regrouping, split };

  /// One rank's part in one agreement.
  struct request {
    /// What the rank waits for, in a report of deadlock. Null if the program does not wait for it.
    const char* name = nullptr;
    /// The request keeps its place in the team's sequence until this is known.
    std::optional<bool> objects;
    /// Destroyed without a call if the runtime closes first.
    std::function<void(const agreement::decision&)> then;
    topic about = topic::regrouping;
    /// Gives up its place, before it has begun. Every member that made it must do the same.
    bool is_withdrawn = false;
  };

  /// Its records start with `heading`, in the place of a team's id.
  agreement_table(actor_rank& host, std::uint64_t heading) noexcept
      : host_{host}, heading_{heading} {}

  /// Every member must make the requests of a topic in the same order.
  void propose(const team_core& team, std::shared_ptr<request> next);
  /// After a request's `objects` or `is_withdrawn` is set.
  void advance(const team_core& team, topic about);

  void on_message(int sender, reader& in);
  void lose(int rank);
  [[nodiscard]] const std::set<int>& lost() const noexcept { return lost_; }

  void close();
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  /// On the wire they follow the `agreement::kind`s.
  enum class release_step : std::uint8_t { released = 8, forget };

  /// The agreements of one team on one topic.
  class sequence final : public agreement::actions {
   public:
    sequence(agreement_table& owner, std::uint64_t id)
        : machine{owner.host_.rank(), *this}, owner_{owner}, id_{id} {}

    [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

    agreement machine;
    lane which = lane::calls;
    member_list members;
    std::deque<std::pair<std::shared_ptr<request>, std::uint64_t>> requests;
    bool has_begun = false;
    bool has_ever_begun = false;
    std::weak_ptr<const team_core> team;
    bool is_released = false;
    /// The children in the tree whose whole subtrees have released the team.
    std::set<int> released_below;

   private:
    [[nodiscard]] bool is_lost(int rank) const override { return owner_.lost_.contains(rank); }
    void send(int to, const agreement::note& said) override;

    agreement_table& owner_;
    std::uint64_t id_;
  };

  sequence& sequence_of(std::uint64_t id);
  sequence& sequence_of(const team_core& team, topic about);
  static void run(sequence& team);

  /// Releases the sequences whose teams have no handle left.
  void sweep();
  void read_release(sequence& team, int sender, release_step step);
  void report_release(sequence& team);
  void forget(sequence& team);
  void send_release(const sequence& team, int to, release_step step);

  actor_rank& host_;
  std::uint64_t heading_;
  std::set<int> lost_;
  std::map<std::uint64_t, sequence> sequences_;
  /// The sequences that this rank has joined and not released. They are swept when they have
  /// doubled.
  std::vector<std::uint64_t> in_use_;
  std::size_t next_sweep_ = 0;
};

}  // namespace odeon::detail
