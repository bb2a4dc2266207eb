// The agreement machine alone, under schedules that a network would rarely give.

#include "collectives/agreement.hpp"

#include <boost/test/unit_test.hpp>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <utility>

namespace odeon::test {
namespace {

using detail::agreement;

constexpr std::size_t rounds = 3;

/// Members die, or the network splits in two, and each member hears of each loss at its own time.
class schedule {
 public:
  explicit schedule(std::uint64_t seed) : schedule{seed, 3 + static_cast<int>(seed % 6)} {
    mishaps_left_ = static_cast<int>(pick(4));
  }

  /// With no mishaps.
  schedule(std::uint64_t seed, int size) : random_{seed}, everyone_{size, {}} {
    for (const int rank : everyone_.all()) members.push_back(std::make_unique<member>(*this, rank));
  }

  void run() {
    for (int step = 0; step < 100'000; ++step) {
      if (mishaps_left_ > 0 && pick(25) == 0) strike();
      const std::vector<std::function<void()>> possible = next_steps();
      if (possible.empty()) return;
      possible[pick(possible.size())]();
    }
    BOOST_FAIL("the schedule does not end");
  }

  /// These three script a schedule. This one leaves the tree's decisions on their wires.
  void run_until_the_root_decides() {
    for (const auto& each : members) each->machine.begin(everyone_, each->rank == 1, 0);
    for (int pass = 0; pass < 2 * everyone_.size(); ++pass)
      for (auto& [ends, wire] : wires_)
        if (!wire.empty() && wire.front().what != agreement::kind::tree_decide)
          deliver(ends.first, ends.second);
  }

  void deliver(int from, int to) {
    member& self = *members[static_cast<std::size_t>(to)];
    for (const agreement::note& next : std::exchange(wires_[{from, to}], {}))
      BOOST_TEST_REQUIRE(self.machine.read(from, next));
    take(self);
  }

  void tell(int rank, const std::set<int>& losses) {
    member& self = *members[static_cast<std::size_t>(rank)];
    self.lost.insert(losses.begin(), losses.end());
    self.machine.review();
    take(self);
  }

  struct member final : agreement::actions {
    member(schedule& all, int own) : world{all}, rank{own} {}
    [[nodiscard]] bool is_lost(int other) const override { return lost.contains(other); }
    void send(int to, const agreement::note& said) override {
      world.wires_[{rank, to}].push_back(said);
      ++sent;
    }

    schedule& world;
    int rank;
    /// Members hear only those on their own side. The dead are each on one of their own.
    int side = 0;
    std::size_t sent = 0;
    bool is_dead = false;
    bool has_begun = false;
    std::set<int> lost;
    std::vector<agreement::decision> decisions;
    agreement machine{rank, *this};
  };

  std::vector<std::unique_ptr<member>> members;

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }

  void strike() {
    const int side = 2 * mishaps_left_--;
    if (pick(2) == 0) {
      member& victim = *members[pick(members.size())];
      victim.is_dead = true;
      victim.side = -1 - victim.rank;
    } else {
      for (const auto& each : members)
        if (!each->is_dead && pick(2) == 0) each->side += 1 << side;
    }
  }

  std::vector<std::function<void()>> next_steps() {
    std::vector<std::function<void()>> possible;
    for (const auto& each : members) {
      member& self = *each;
      if (self.is_dead) continue;
      if (!self.has_begun && self.decisions.size() < rounds)
        possible.emplace_back([this, &self] {
          self.has_begun = true;
          self.machine.begin(everyone_, self.rank == 1, random_());
          take(self);
        });
      for (const auto& other : members) {
        const int from = other->rank;
        if (self.is_lost(from)) continue;
        if (other->side != self.side)
          possible.emplace_back([&self, from] {
            self.lost.insert(from);
            self.machine.review();
            take(self);
          });
        // What left before a split or a death may still arrive.
        if (std::deque<agreement::note>& wire = wires_[{from, self.rank}]; !wire.empty())
          possible.emplace_back([&self, &wire, from] {
            const agreement::note next = wire.front();
            wire.pop_front();
            BOOST_TEST_REQUIRE(self.machine.read(from, next));
            take(self);
          });
      }
    }
    return possible;
  }

  static void take(member& self) {
    if (const auto decided = self.machine.take()) {
      self.decisions.push_back(*decided);
      self.has_begun = false;
    }
  }

  std::mt19937_64 random_;
  detail::member_list everyone_;
  std::map<std::pair<int, int>, std::deque<agreement::note>> wires_;
  int mishaps_left_ = 0;
};

void check_round(const schedule& ended, std::size_t round) {
  std::optional<agreement::decision> of_majority;
  std::map<int, agreement::decision> by_side;
  for (const auto& each : ended.members) {
    if (each->decisions.size() <= round) continue;
    const agreement::decision& own = each->decisions[round];
    if (own.has_majority && !of_majority) of_majority = own;
    BOOST_TEST((!own.has_majority || own == of_majority));
    const bool is_alone = own.lost.size() + 1 == ended.members.size();
    BOOST_TEST((is_alone || by_side.emplace(each->side, own).first->second == own));
    BOOST_TEST(std::ranges::count(own.lost, each->rank) == 0);
    const bool objector_lives = std::ranges::count(own.lost, 1) == 0;
    BOOST_TEST((own.objected == objector_lives || (own.objected && !own.has_majority)));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(agreements)

BOOST_AUTO_TEST_CASE(all_who_live_decide_and_a_majority_decides_one_thing) {
  // In the first, the decision reaches a rank that it takes for lost.
  std::vector<std::uint64_t> seeds(15'000, 291'448);
  std::iota(seeds.begin() + 1, seeds.end(), 0);
  for (const std::uint64_t seed : seeds) BOOST_TEST_CONTEXT("seed " << seed) {
      schedule play{seed};
      play.run();
      for (std::size_t round = 0; round < rounds; ++round) check_round(play, round);
      for (const auto& each : play.members) {
        if (each->is_dead) continue;
        BOOST_TEST_REQUIRE(each->decisions.size() == rounds);
        const auto with_it = std::ranges::count(play.members, each->side, &schedule::member::side);
        BOOST_TEST(
            (2 * with_it <= std::ssize(play.members) || each->decisions.back().has_majority));
      }
    }
}

BOOST_AUTO_TEST_CASE(with_no_loss_nobody_sends_more_than_twice_the_logarithm) {
  for (const auto& [size, depth] : {std::pair{2, 1U}, {7, 3U}, {32, 5U}}) {
    schedule play{1, size};
    play.run();
    for (const auto& each : play.members) {
      BOOST_TEST_REQUIRE(each->decisions.size() == rounds);
      BOOST_TEST(each->sent <= rounds * 2 * depth);
    }
    for (std::size_t round = 0; round < rounds; ++round) check_round(play, round);
  }
}

BOOST_AUTO_TEST_CASE(the_trees_late_decision_does_not_divide_a_minority) {
  schedule play{0, 8};
  play.run_until_the_root_decides();
  play.deliver(0, 4);
  BOOST_TEST_REQUIRE(play.members[4]->decisions.size() == 1U);

  // 1, 6 and 7 are cut off. Their leader takes the tree's proposal over, and then gives it up.
  play.tell(1, {0, 2, 3, 4, 5});
  for (const int voter : {6, 7}) play.tell(voter, {0});
  for (const int voter : {6, 7}) play.deliver(voter, 1);
  for (const int voter : {6, 7}) play.deliver(1, voter);
  for (const int voter : {6, 7}) play.deliver(voter, 1);

  // 6 hears the tree's decision and dies, and only 7 reads its last words.
  play.deliver(4, 6);
  play.tell(7, {2, 3, 4, 5});
  play.deliver(1, 7);
  play.tell(1, {6});
  play.deliver(7, 1);
  play.deliver(6, 7);
  play.deliver(1, 7);
  BOOST_TEST_REQUIRE(play.members[1]->decisions.size() == 1U);
  BOOST_TEST((play.members[1]->decisions == play.members[7]->decisions));
}

BOOST_AUTO_TEST_CASE(a_leader_takes_over_no_proposal_that_names_strangers) {
  for (const std::vector<int>& lost : {std::vector{7}, {2, 1}, {2, 2}}) {
    schedule play{0, 4};
    play.members[0]->lost = {3};
    agreement& leader = play.members[0]->machine;
    const agreement::decision odd{.lost = lost, .has_majority = true, .name = 5};
    BOOST_TEST(leader.read(1, {.accepted_from = 1, .accepted = odd}));
    BOOST_TEST(leader.read(2, {}));
    leader.begin({4, {}}, false, 9);
    for (const int voter : {1, 2}) BOOST_TEST(leader.read(voter, {agreement::kind::accept}));
    BOOST_TEST(
        (leader.take() == agreement::decision{.lost = {3}, .has_majority = true, .name = 9}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
