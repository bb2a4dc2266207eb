#include "keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "shard.hpp"

namespace kv {
namespace {

constexpr std::chrono::milliseconds pause_when_full{5};

class keeper final : public caf::event_based_actor {
 public:
  keeper(caf::actor_config& settings, odeon::runtime* rt)
      : caf::event_based_actor{settings}, rt_{*rt} {}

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

  struct part {
    shard copy;
    int backup = -1;  ///< Unless this is its primary, and there is one.
    /// One update is under way at a time. The answers that wait meanwhile share the next.
    bool is_updating = false;
    bool must_repeat = false;
    std::vector<answer> waiting{};
  };

  [[nodiscard]] int holder(int number, int place) const {
    return holder_of(number, place, rt_.size(), lost_);
  }
  part& part_of(int number) { return parts_.at(static_cast<std::size_t>(number)); }
  /// For a message from a rank that knows of a loss which this one has yet to hear of.
  void defer(std::function<void()> again) { early_.push_back(std::move(again)); }

  void begin(std::vector<caf::actor>& all, caf::actor& front) {
    keepers_ = std::move(all);
    front_ = std::move(front);
    for (int number = 0; number < rt_.size(); ++number) {
      const int backup = number == rt_.rank() ? holder(number, 1) : -1;
      const bool is_held = number == rt_.rank() || holder(number, 1) == rt_.rank();
      parts_.push_back({shard{is_held, backup >= 0}, backup});
      if (number != rt_.rank()) monitor(keepers_.at(static_cast<std::size_t>(number)));
    }
    if (rt_.rank() == 0) rt_.publish(store_name, front_);
  }

  void serve(int number, batch& asked, caf::response_promise to) {
    if (holder(number, 0) != rt_.rank())
      return defer([=, this, asked = std::move(asked)]() mutable { serve(number, asked, to); });
    part& own = part_of(number);
    try {
      own.waiting.push_back({to, own.copy.apply(asked, rt_.now())});
    } catch (const odeon::error& refusal) {
      to.deliver(odeon::make_error(refusal));
    }
    advance(number);
  }

  void back_up(int number, int primary, update& news, caf::response_promise to) {
    if (std::ranges::binary_search(lost_, primary))
      return to.deliver(odeon::make_error(odeon::errc::refused));
    if (holder(number, 0) != primary || holder(number, 1) != rt_.rank())
      return defer(
          [=, this, news = std::move(news)]() mutable { back_up(number, primary, news, to); });
    part_of(number).copy.take(std::move(news), rt_.now());
    to.deliver(caf::unit);
  }

  /// A get waits for the backup too: it may have read a put that only this rank has, or this rank
  /// may have been declared dead and not know it yet.
  void advance(int number) {
    part& own = part_of(number);
    if (own.is_updating) return;
    if (own.backup < 0) return release(own.waiting);
    const bool is_restore = std::exchange(own.must_repeat, false) || own.copy.is_restoring();
    if (own.waiting.empty() && !is_restore) return;

    own.is_updating = true;
    const auto covered = std::make_shared<std::vector<answer>>(std::exchange(own.waiting, {}));
    const int backup = own.backup;
    const auto go_on = [=, this, &own] {
      own.is_updating = false;
      advance(number);
    };
    const auto on_arrival = [=, this, &own] {
      if (is_restore && !own.copy.is_restoring() && own.backup == backup)
        rt_.log(odeon::log_level::info, fmt::format("shard {} has a second copy again", number),
                backup);
      release(*covered);
      go_on();
    };
    const auto on_failure = [=, this, &own](const caf::error& cause) {
      own.copy.take_back_update();
      own.must_repeat = is_restore;
      std::ranges::move(*covered, std::back_inserter(own.waiting));
      if (cause == odeon::errc::peer_lost) {
        lose(backup);
        return go_on();
      }
      rt_.sleep(pause_when_full, odeon::on(this, [=](const odeon::result<>&) { go_on(); }));
    };
    request(keepers_.at(static_cast<std::size_t>(backup)), caf::infinite, number, rt_.rank(),
            own.copy.next_update())
        .then(on_arrival, on_failure);
  }

  static void release(std::vector<answer>& all) {
    for (answer& each : all) each.to.deliver(std::move(each.outcomes));
    all.clear();
  }

  void lose(int rank) {
    if (std::ranges::binary_search(lost_, rank)) return;
    lost_.insert(std::ranges::upper_bound(lost_, rank), rank);
    // The first rank that lives has the published front.
    if (rank < rt_.rank() && holder(0, 0) == rt_.rank()) rt_.publish(store_name, front_);
    for (int number = 0; number < rt_.size(); ++number) {
      part& own = part_of(number);
      if (holder(number, 0) != rt_.rank() || holder(number, 1) == own.backup) continue;
      own.backup = holder(number, 1);
      own.copy.change_backup(own.backup >= 0);
      advance(number);
    }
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
  std::vector<caf::actor> keepers_;
  caf::actor front_;
  std::vector<part> parts_;
  std::vector<int> lost_;
  std::vector<std::function<void()>> early_;
};

}  // namespace

int holder_of(int shard, int place, int ranks, const std::vector<int>& lost) {
  for (int step = 0; step < ranks; ++step) {
    const int rank = (shard + step) % ranks;
    if (!std::ranges::binary_search(lost, rank) && place-- == 0) return rank;
  }
  return -1;
}

caf::actor spawn_keeper(odeon::runtime& rt) {
  return rt.system().spawn<keeper>(&rt);
}

}  // namespace kv
