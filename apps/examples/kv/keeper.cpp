// After each loss a keeper answers nothing until every rank that it takes for alive has reported
// the same losses. All of those then ignore the lost ranks, and if they are a majority no other set
// of ranks can be one. So of the sides of a split network at most one gets past its first loss.
//
// A keeper may be on the wrong side of a split, or shut out, and not know it yet. So it also holds
// each answer back until more than half of the living ranks have confirmed, after the operation
// came, that they do not take it for lost. No set of ranks can have gone on without it by then.

#include "keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "placement.hpp"
#include "shard.hpp"

namespace kv {
namespace {

constexpr std::chrono::milliseconds pause_when_full{5};

odeon::error no_majority() {
  return {odeon::errc::unavailable,
          "this part of the store has no majority: half or more of its ranks do not answer, and "
          "may be serving elsewhere"};
}

class keeper final : public caf::event_based_actor {
 public:
  keeper(caf::actor_config& settings, odeon::runtime* rt, std::vector<int> hosts,
         std::shared_ptr<directory> routes)
      : caf::event_based_actor{settings},
        rt_{*rt},
        hosts_{std::move(hosts)},
        routes_{std::move(routes)} {}

  [[nodiscard]] const char* name() const override { return "kv.keeper"; }

  caf::behavior make_behavior() override {
    set_down_handler([this](caf::down_msg& down) {
      const auto gone = std::find(keepers_.begin(), keepers_.end(), down.source);
      if (down.reason == odeon::errc::peer_lost) lose(static_cast<int>(gone - keepers_.begin()));
    });
    // The others take over from a rank that has ended, and not from one without its keeper.
    set_exception_handler([this](std::exception_ptr& thrown) -> caf::error {
      try {
        std::rethrow_exception(thrown);
      } catch (const std::exception& cause) {
        rt_.log(odeon::log_level::error, fmt::format("this rank gives up: {}", cause.what()));
      }
      std::_Exit(1);
    });
    return {
        [this](std::vector<caf::actor>& all, caf::actor& front) { begin(all, front); },
        [this](int number, batch& asked) { serve(number, asked, make_response_promise()); },
        [this](int number, int primary, update& news) {
          back_up(number, primary, news, make_response_promise());
        },
        [this](caf::ok_atom, int primary) -> caf::result<caf::unit_t> {
          if (is_lost(primary)) return odeon::make_error(odeon::errc::refused);
          return caf::unit;
        },
        [this](int rank, report& said) { hear(rank, std::move(said)); },
        [this](caf::get_atom) {
          std::vector<holding> all;
          all.reserve(parts_.size());
          for (const part& each : parts_) all.push_back(each.copy.held());
          return all;
        },
    };
  }

 private:
  struct answer {
    caf::response_promise to;
    std::string outcomes;
  };

  enum class role : std::uint8_t { none, backup, primary };

  struct part {
    shard copy;
    role held_as = role::none;
    int backup = -1;  ///< Unless this is its primary, and there is one.
    /// One update is under way at a time. The answers that wait meanwhile share the next.
    bool is_updating = false;
    bool must_repeat = false;
    std::vector<answer> waiting{};
    /// Of the update under way: the answers that depend on it, how many ranks have yet to confirm
    /// it, and why one has not.
    std::vector<answer> covered{};
    std::size_t unconfirmed = 0;
    caf::error failure{};
  };

  [[nodiscard]] bool is_lost(int rank) const { return std::ranges::binary_search(lost_, rank); }
  part& part_of(int number) { return parts_.at(static_cast<std::size_t>(number)); }

  void begin(std::vector<caf::actor>& all, caf::actor& front) {
    keepers_ = std::move(all);
    front_ = std::move(front);
    for (int number = 0; number < rt_.size(); ++number) {
      const int backup = backup_for(number, hosts_, {});
      if (number == rt_.rank()) {
        parts_.push_back({shard{true, backup >= 0}, role::primary, backup});
      } else {
        const bool is_held = backup == rt_.rank();
        parts_.push_back({shard{is_held, false}, is_held ? role::backup : role::none});
        monitor(keepers_.at(static_cast<std::size_t>(number)));
      }
    }
    if (rt_.rank() == 0) rt_.publish(store_name, front_);
  }

  void serve(int number, batch& asked, caf::response_promise to) {
    if (!routes_->has_majority) return to.deliver(odeon::make_error(no_majority()));
    part& own = part_of(number);
    // The sender has seen this rank take the shard over, as this one is about to.
    if (own.held_as != role::primary) {
      early_.emplace_back(
          [=, this, asked = std::move(asked)]() mutable { serve(number, asked, to); });
      return;
    }
    try {
      own.waiting.push_back({to, own.copy.apply(asked, rt_.now())});
    } catch (const odeon::error& refusal) {
      to.deliver(odeon::make_error(refusal));
    }
    advance(number);
  }

  void back_up(int number, int primary, update& news, caf::response_promise to) {
    if (is_lost(primary)) return to.deliver(odeon::make_error(odeon::errc::refused));
    part& own = part_of(number);
    own.held_as = role::backup;
    own.copy.take(std::move(news), rt_.now());
    to.deliver(caf::unit);
  }

  /// A get waits too: it may have read a put that only this rank has, or another rank may have
  /// taken the shard over.
  void advance(int number) {
    part& own = part_of(number);
    if (!routes_->has_majority) return refuse(own.waiting);
    if (own.is_updating || !is_settled_) return;
    if (own.backup < 0) return release(own.waiting);
    const bool is_restore = std::exchange(own.must_repeat, false) || own.copy.is_restoring();
    if (own.waiting.empty() && !is_restore) return;

    own.is_updating = true;
    own.covered = std::exchange(own.waiting, {});
    const std::vector<int> witnesses =
        own.covered.empty() ? std::vector<int>{}
                            : witnesses_for(rt_.rank(), own.backup, rt_.size(), lost_);
    own.unconfirmed = 1 + witnesses.size();
    const auto ask = [&](int rank, auto&&... question) {
      request(keepers_.at(static_cast<std::size_t>(rank)), caf::infinite,
              std::forward<decltype(question)>(question)...)
          .then([=, this, backup = own.backup] { confirm(number, backup, is_restore); },
                [=, this, backup = own.backup](const caf::error& cause) {
                  part_of(number).failure = cause;
                  if (cause == odeon::errc::peer_lost) lose(rank);
                  confirm(number, backup, is_restore);
                });
    };
    ask(own.backup, number, rt_.rank(), own.copy.next_update());
    for (const int witness : witnesses) ask(witness, caf::ok_atom_v, rt_.rank());
  }

  /// One of the ranks that `advance` has asked has answered, or has failed to.
  void confirm(int number, int backup, bool is_restore) {
    part& own = part_of(number);
    if (--own.unconfirmed != 0) return;
    if (const caf::error cause = std::exchange(own.failure, {})) {
      own.copy.take_back_update();
      own.must_repeat = is_restore;
      std::ranges::move(std::exchange(own.covered, {}), std::back_inserter(own.waiting));
      return cause == odeon::errc::peer_lost ? go_on(number) : go_on_after(pause_when_full, number);
    }
    if (is_restore && !own.copy.is_restoring() && own.backup == backup)
      rt_.log(odeon::log_level::info, fmt::format("shard {} has a second copy again", number),
              backup);
    release(own.covered);
    go_on(number);
  }

  void go_on(int number) {
    part_of(number).is_updating = false;
    advance(number);
  }

  void go_on_after(odeon::duration pause, int number) {
    part_of(number).is_updating = true;
    rt_.sleep(pause, odeon::on(this, [=, this](const odeon::result<>&) { go_on(number); }));
  }

  static void refuse(std::vector<answer>& all) {
    for (answer& each : all) each.to.deliver(odeon::make_error(no_majority()));
    all.clear();
  }

  static void release(std::vector<answer>& all) {
    for (answer& each : all) each.to.deliver(std::move(each.outcomes));
    all.clear();
  }

  void lose(int rank) {
    if (is_lost(rank)) return;
    lost_.insert(std::ranges::upper_bound(lost_, rank), rank);
    is_settled_ = false;
    reports_.erase(rank);
    // The first rank that lives has the published front.
    if (rank < rt_.rank() && first_living(0, rt_.size(), lost_) == rt_.rank())
      rt_.publish(store_name, front_);
    if (std::ranges::binary_search(rt_.unreachable_ranks(), rank)) ++unreachable_;
    if (rt_.size() - std::ssize(lost_) <= unreachable_ && routes_->has_majority.exchange(false)) {
      rt_.log(odeon::log_level::error, no_majority().what());
      serve_again();
    }

    report own{lost_, {}, {}};
    for (int number = 0; number < rt_.size(); ++number)
      if (const role held = part_of(number).held_as; held != role::none)
        (held == role::primary ? own.primary_of : own.backup_of).push_back(number);
    for (int other = 0; other < rt_.size(); ++other)
      if (other != rt_.rank() && !is_lost(other))
        send(keepers_.at(static_cast<std::size_t>(other)), rt_.rank(), own);
    hear(rt_.rank(), std::move(own));
  }

  void hear(int rank, report said) {
    if (is_lost(rank)) return;
    reports_.insert_or_assign(rank, std::move(said));
    const auto agrees = [this](const auto& each) { return each.second.lost == lost_; };
    if (is_settled_ || !routes_->has_majority ||
        std::ranges::count_if(reports_, agrees) < rt_.size() - std::ssize(lost_))
      return;
    is_settled_ = true;
    for (int number = 0; const int primary : choose_primaries(rt_.size(), reports_)) {
      routes_->primaries[static_cast<std::size_t>(number)] = primary;
      if (primary == rt_.rank()) lead(number);
      ++number;
    }
    serve_again();
  }

  void lead(int number) {
    part& own = part_of(number);
    const role before = std::exchange(own.held_as, role::primary);
    if (before == role::primary && (own.backup < 0 || !is_lost(own.backup))) return;
    own.backup = backup_for(rt_.rank(), hosts_, lost_);
    own.copy.change_backup(own.backup >= 0);
  }

  void serve_again() {
    for (int number = 0; number < rt_.size(); ++number)
      if (part_of(number).held_as == role::primary) advance(number);
    for (const std::function<void()>& again : std::exchange(early_, {})) again();
  }

  /// It has its own handle, and the front's, which has it too.
  void on_exit() override {
    keepers_.clear();
    front_ = nullptr;
    parts_.clear();
    early_.clear();
  }

  odeon::runtime& rt_;
  std::vector<int> hosts_;
  std::shared_ptr<directory> routes_;
  std::vector<caf::actor> keepers_;
  caf::actor front_;
  std::vector<part> parts_;
  std::vector<int> lost_;
  /// How many of those may still run.
  int unreachable_ = 0;
  /// The latest of each living rank.
  std::map<int, report> reports_;
  /// Whether all of them are on `lost_`.
  bool is_settled_ = true;
  std::vector<std::function<void()>> early_;
};

}  // namespace

directory::directory(int shards) : primaries(static_cast<std::size_t>(shards)) {
  for (int rank = 0; std::atomic<int> & each : primaries) each = rank++;
}

void directory::check_majority() const {
  if (!has_majority) throw no_majority();
}

caf::actor spawn_keeper(odeon::runtime& rt, std::vector<int> hosts,
                        std::shared_ptr<directory> routes) {
  return rt.system().spawn<keeper>(&rt, std::move(hosts), std::move(routes));
}

}  // namespace kv
