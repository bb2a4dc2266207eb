#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "collectives/member_list.hpp"

namespace odeon::detail {

/// Lets the living members of a team settle who is lost, while more may die. It does no I/O, and
/// takes its rounds one after another. Ranks are those of the job.
///
/// The first member that is not lost leads: it takes a vote from every living member, proposes, and
/// decides once all of those have accepted. A leader takes over any proposal that a voter accepted
/// from an earlier one. So all decisions of one round that have a majority are the same, even if
/// the network has split, and members that live on always hold the same one.
///
/// While a member knows of no loss, it takes the same four steps along a tree, so that nobody talks
/// to more than a logarithm of the team. The tree counts as the earliest leader, and decides only
/// once every member has accepted. A member that hears of a loss leaves it for good.
class agreement {
 public:
  struct decision {
    bool operator==(const decision&) const = default;

    /// Sorted. It holds every member that a living voter knew to be lost.
    std::vector<int> lost{};
    /// Whether any voter objected.
    bool objected = false;
    /// Whether more than half of the team took part.
    bool has_majority = false;
    /// One that the leader offered.
    std::uint64_t name = 0;
  };

  enum class kind : std::uint8_t {
    vote,
    propose,
    accept,
    decide,
    tree_vote,
    tree_propose,
    tree_accept,
    tree_decide,
  };

  struct note {
    kind what = kind::vote;
    std::uint64_t round = 0;
    /// In a vote, what the voter knows. In a proposal or a decision, that.
    decision content{};
    /// In a vote, whose proposal it last accepted: -1 for none, 0 for the tree's, or else one more
    /// than that leader's place in the team.
    int accepted_from = -1;
    decision accepted{};
  };

  class actions {
   public:
    [[nodiscard]] virtual bool is_lost(int rank) const = 0;
    /// It must arrive once and in order, unless one of the two is lost.
    virtual void send(int to, const note& said) = 0;

   protected:
    ~actions() = default;
  };

  agreement(int self, actions& owner) noexcept : self_{self}, owner_{owner} {}

  /// Starts the next round, once the last one's decision is taken.
  void begin(member_list members, bool objects, std::uint64_t name);
  /// From a rank that is not lost. False if no honest member could have sent it.
  [[nodiscard]] bool read(int from, const note& said);
  /// After any loss.
  void review();

  /// Ends the round, once it is decided. A rank that the decision takes for lost is left alone,
  /// with no majority.
  [[nodiscard]] std::optional<decision> take();

 private:
  enum class stage : std::uint8_t { idle, voting, proposing, decided };
  enum class tree_step : std::uint8_t { gathering, voted, accepting, accepted, left };

  /// What a member's children have told it in one round.
  struct branch {
    /// Whether anybody objects, in each child's subtree.
    std::map<int, bool> votes;
    std::set<int> acceptors;
  };

  [[nodiscard]] int leader() const;
  [[nodiscard]] std::vector<int> known_losses() const;
  [[nodiscard]] bool knows_of(const std::vector<int>& losses) const;
  [[nodiscard]] bool names_members(const decision& content) const;
  void propose_if_all_voted();
  void propose(const decision& proposal);
  void decide_if_all_accepted();
  void decide(decision outcome);
  void accept(int from, const decision& proposal);

  void climb();
  [[nodiscard]] bool read_from_tree(int from, const note& said);
  void accept_from_tree(const decision& proposal);
  void decide_in_tree();
  void tell_children(kind what);

  int self_;
  actions& owner_;
  member_list members_;
  stage stage_ = stage::idle;
  /// The first that is not decided here.
  std::uint64_t round_ = 0;
  int followed_ = -1;
  bool owes_vote_ = false;
  tree_step tree_step_ = tree_step::left;
  /// By round, as `votes_`.
  std::map<std::uint64_t, branch> branches_;
  note own_vote_;
  /// The leader's, until this rank knows of its losses: a leader too may have gone deaf.
  std::optional<decision> unaccepted_;
  /// By round and voter. They may come one round early.
  std::map<std::uint64_t, std::map<int, note>> votes_;
  std::set<int> acceptors_;
  /// Of the round before `round_`, for members whose leader died before it told them.
  std::optional<decision> last_;
};

}  // namespace odeon::detail
